#include "headrace/memory/pool.hpp"

#include <algorithm>

#include "headrace/device/error.hpp"
#include "headrace/device/per_device.hpp"

namespace headrace {
namespace {

// The pool doubles between these steps, so that it asks upstream seldom and overshoots by little.
constexpr std::size_t least_growth = std::size_t{2} << 20;
constexpr std::size_t most_growth = std::size_t{512} << 20;

std::size_t block_size(std::size_t bytes) {
  return round_up(std::max<std::size_t>(bytes, 1), allocation_alignment);
}

// The driver needs some memory too, to load kernels and grow their stacks.
std::size_t usable_bytes(const Device& device) {
  const std::size_t total = device.properties().total_bytes;
  return total - std::min(total / 16, std::size_t{2} << 30);
}

template <class Upstream>
struct SharedPool {
  explicit SharedPool(Device& device)
      : pool(std::make_shared<PoolMemoryResource>(device, std::make_shared<Upstream>(), 0,
                                                  usable_bytes(device))) {}
  std::shared_ptr<PoolMemoryResource> pool;
};

}  // namespace

PoolMemoryResource::PoolMemoryResource(Device& device, std::shared_ptr<MemoryResource> upstream,
                                       std::size_t initial_bytes, std::size_t maximum_bytes)
    : MemoryResource(upstream->kind(), &device),
      upstream_(std::move(upstream)),
      upstream_stream_(device.lease_stream()),
      maximum_bytes_(maximum_bytes) {
  const std::size_t bytes = initial_bytes / allocation_alignment * allocation_alignment;
  if (bytes != 0 && !grow(bytes)) {
    fail(ErrorKind::out_of_memory, "could not allocate the pool's initial_pool_size of ", bytes,
         " bytes");
  }
}

PoolMemoryResource::~PoolMemoryResource() {
  upstream_stream_->device().synchronize_quietly();
  for (const auto& [start, bytes] : slabs_) upstream_->deallocate(*upstream_stream_, start, bytes);
}

void* PoolMemoryResource::do_allocate(Stream& stream, std::size_t bytes) {
  return take(&stream, block_size(bytes));
}

void* PoolMemoryResource::allocate_idle(std::size_t bytes) {
  return take(nullptr, block_size(bytes));
}

void PoolMemoryResource::do_deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  const Freed block{static_cast<u8*>(pointer), block_size(bytes), stream.submitted()};
  if (stream.completed() >= block.ticket) {
    add_idle(block.start, block.bytes);
  } else {
    freed_[&stream].push_back(block);
  }
}

std::size_t PoolMemoryResource::size() const {
  const std::lock_guard lock(mutex_);
  return size_;
}

u8* PoolMemoryResource::take(const Stream* stream, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  collect_finished();
  if (u8* block = take_freed(stream, bytes)) return block;
  if (u8* block = take_idle(bytes)) return block;
  const std::size_t step = std::clamp(size_, least_growth, most_growth);
  if (grow(std::max(step, bytes))) return take_idle(bytes);

  for (const auto& [other, blocks] : freed_) other->synchronize();
  collect_finished();
  if (u8* block = take_idle(bytes)) return block;
  return_empty_slabs();
  // As much of the rest as can be had, since many exact slabs could never coalesce.
  const std::size_t room = (maximum_bytes_ - size_) / allocation_alignment * allocation_alignment;
  if (grow(std::max(bytes, std::min(step, room))) || grow(bytes)) return take_idle(bytes);
  fail(ErrorKind::out_of_memory, "the memory pool holds ", size_, " bytes and cannot find ", bytes,
       " more: ",
       bytes > room ? "that would pass its maximum_pool_size" : "the device has no more free");
}

u8* PoolMemoryResource::take_idle(std::size_t bytes) {
  const auto best = idle_by_size_.lower_bound({bytes, nullptr});
  if (best == idle_by_size_.end()) return nullptr;
  const auto [size, start] = *best;
  remove_idle(idle_by_address_.find(start));
  if (size > bytes) add_idle(start + bytes, size - bytes);
  return start;
}

// Only a near fit, so that a small, lasting buffer does not split a large block.
u8* PoolMemoryResource::take_freed(const Stream* stream, std::size_t bytes) {
  const auto entry = freed_.find(stream);
  if (entry == freed_.end()) return nullptr;
  const auto fit = std::ranges::find_if(entry->second, [bytes](const Freed& block) {
    return block.bytes >= bytes && block.bytes / 2 <= bytes;
  });
  if (fit == entry->second.end()) return nullptr;
  u8* start = fit->start;
  fit->start += bytes;
  fit->bytes -= bytes;
  if (fit->bytes == 0) entry->second.erase(fit);
  return start;
}

void PoolMemoryResource::collect_finished() {
  for (auto entry = freed_.begin(); entry != freed_.end();) {
    auto& [stream, blocks] = *entry;
    for (; !blocks.empty() && blocks.front().ticket <= stream->completed(); blocks.pop_front()) {
      add_idle(blocks.front().start, blocks.front().bytes);
    }
    entry = blocks.empty() ? freed_.erase(entry) : std::next(entry);
  }
}

// Blocks of neighbouring slabs stay apart, since CUDA does not let a copy span two allocations.
void PoolMemoryResource::add_idle(u8* start, std::size_t bytes) {
  const auto after = idle_by_address_.find(start + bytes);
  if (after != idle_by_address_.end() && !slabs_.contains(after->first)) {
    bytes += after->second;
    remove_idle(after);
  }
  auto before = idle_by_address_.lower_bound(start);
  if (before != idle_by_address_.begin() && !slabs_.contains(start)) {
    --before;
    if (before->first + before->second == start) {
      start = before->first;
      bytes += before->second;
      remove_idle(before);
    }
  }
  idle_by_address_.emplace(start, bytes);
  idle_by_size_.emplace(bytes, start);
}

void PoolMemoryResource::remove_idle(std::map<u8*, std::size_t>::iterator block) {
  idle_by_size_.erase({block->second, block->first});
  idle_by_address_.erase(block);
}

bool PoolMemoryResource::grow(std::size_t bytes) {
  if (bytes > maximum_bytes_ - size_) return false;
  u8* start = nullptr;
  try {
    start = static_cast<u8*>(upstream_->allocate(*upstream_stream_, bytes));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
    return false;
  }
  upstream_stream_->synchronize();
  slabs_.emplace(start, bytes);
  size_ += bytes;
  add_idle(start, bytes);
  return true;
}

void PoolMemoryResource::return_empty_slabs() {
  std::erase_if(slabs_, [this](const auto& slab) {
    const auto idle = idle_by_address_.find(slab.first);
    if (idle == idle_by_address_.end() || idle->second != slab.second) return false;
    remove_idle(idle);
    upstream_->deallocate(*upstream_stream_, slab.first, slab.second);
    size_ -= slab.second;
    return true;
  });
}

std::shared_ptr<PoolMemoryResource> default_pool(Device& device) {
  return per_device<SharedPool<CudaMemoryResource>>(device).pool;
}

PoolMemoryResource& pinned_pool(Device& device) {
  return *per_device<SharedPool<PinnedHostMemoryResource>>(device).pool;
}

}  // namespace headrace
