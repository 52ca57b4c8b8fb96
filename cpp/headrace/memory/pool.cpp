#include "headrace/memory/pool.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "headrace/device/error_types.hpp"
#include "headrace/device/memory_driver.hpp"
#include "headrace/device/per_device.hpp"
#include "headrace/memory/tuning.hpp"

namespace headrace {
namespace {

constexpr std::size_t largest_request = PoolMemoryResource::unlimited / 2;

std::size_t block_size(std::size_t bytes) {
  return round_up(std::clamp<std::size_t>(bytes, 1, largest_request), allocation_alignment);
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
      device_(device),
      device_bytes_(device.properties().total_bytes),
      upstream_(std::move(upstream)),
      initial_bytes_(initial_bytes),
      maximum_bytes_(maximum_bytes) {
  if (dynamic_cast<CudaMemoryResource*>(upstream_.get()) != nullptr) {
    const std::size_t page = memory_driver(device).smallest_page();
    if (maximum_bytes / pool_tuning::least_pages >= page) smallest_page_ = page;
  }
  Lock lock(mutex_);
  choose_supply(page_bytes_for(unlimited));
  if (initial_bytes > maximum_bytes || !grow_to_initial_size(lock)) {
    fail(ErrorKind::out_of_memory, "could not allocate the pool's initial_pool_size of ",
         initial_bytes, " bytes");
  }
}

PoolMemoryResource::~PoolMemoryResource() { device_.synchronize_quietly(); }

void* PoolMemoryResource::do_allocate(Stream& stream, std::size_t bytes) {
  return take(&stream, block_size(bytes));
}

void* PoolMemoryResource::allocate_idle(std::size_t bytes) {
  return take(nullptr, block_size(bytes));
}

void PoolMemoryResource::do_deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept {
  const Lock lock(mutex_);
  const Freed freed{{static_cast<u8*>(pointer), block_size(bytes)}, stream.submitted()};
  supply_->note_freed(freed.block);
  taken_bytes_ -= freed.block.bytes;
  if (stream.completed() >= freed.ticket) {
    idle_.add(freed.block);
    return;
  }
  auto frees = std::ranges::find(freed_, &stream, &StreamFrees::stream);
  if (frees == freed_.end()) frees = freed_.insert(frees, {&stream, {}});
  frees->blocks.push_back(freed);
}

std::size_t PoolMemoryResource::size() const {
  const Lock lock(mutex_);
  return supply_->size();
}

void PoolMemoryResource::release() {
  const Lock lock(mutex_);
  wait_for_freed();
  supply_->shrink_to(0);
}

void PoolMemoryResource::add_limit(std::size_t bytes) {
  Lock lock(mutex_);
  const std::size_t page_bytes = page_bytes_for(bytes);
  if (page_bytes != supply_->page_bytes() || supply_->size() > limits_ + clip(bytes)) {
    wait_for_freed();
  }
  const bool is_unused = limits_ == 0 && taken_bytes_ == 0 && freed_.empty();
  const bool starts_afresh =
      is_unused && smallest_page_ != 0 && page_bytes != supply_->page_bytes();
  if (starts_afresh) choose_supply(page_bytes);
  limits_ += clip(bytes);
  supply_->shrink_to(wanted_size());
  if (starts_afresh) grow_to_initial_size(lock);
}

void PoolMemoryResource::remove_limit(std::size_t bytes) noexcept {
  const Lock lock(mutex_);
  limits_ -= clip(bytes);
  collect_finished();
  supply_->shrink_to(wanted_size());
}

// Users that share the pool share its slack, in proportion to their limits.
std::size_t PoolMemoryResource::slack_within(std::size_t limit) const {
  const Lock lock(mutex_);
  const std::size_t page = supply_->page_bytes();
  if (page == 0 || limits_ / page < pool_tuning::least_pages) return 0;
  const std::size_t spare_pages =
      std::min(pool_tuning::spare_pages, limits_ / page / pool_tuning::pages_per_spare_page);
  const auto slack = static_cast<double>(supply_->stranded_bytes() + (spare_pages * page));
  return static_cast<std::size_t>(slack * (static_cast<double>(clip(limit)) / limits_));
}

u8* PoolMemoryResource::take(const Stream* stream, std::size_t bytes) {
  Lock lock(mutex_);
  collect_finished();
  u8* start = take_freed(stream, bytes, pool_tuning::recent_frees);
  if (start == nullptr) start = idle_.take(bytes);
  if (start == nullptr) start = take_slowly(stream, bytes, lock);
  supply_->note_taken({start, bytes});
  taken_bytes_ += bytes;
  return start;
}

u8* PoolMemoryResource::take_slowly(const Stream* stream, std::size_t bytes, Lock& lock) {
  lock.unlock();
  const std::lock_guard growing(growth_mutex_);
  lock.lock();
  collect_finished();
  if (u8* start = take_freed(stream, bytes, unlimited)) return start;
  for (const bool is_last_resort : {false, true}) {
    if (is_last_resort) wait_for_freed();
    if (u8* start = idle_.search_and_take(bytes)) return start;
    const std::size_t largest_size = is_last_resort ? maximum_bytes_ : wanted_size();
    if (supply_->grow({bytes, wanted_size(), largest_size, is_last_resort}, lock)) break;
  }
  if (u8* start = idle_.search_and_take(bytes)) return start;
  const std::string lack = join_text("the memory pool holds ", supply_->size(),
                                     " bytes and cannot find ", bytes, " more: ");
  if (bytes > maximum_bytes_ - supply_->size()) {
    fail(ErrorKind::out_of_memory, lack, "that would pass its maximum_pool_size");
  }
  const std::string limit = supply_->limit_reached();
  if (!limit.empty()) fail(ErrorKind::out_of_memory, lack, limit);
  fail_as_full(lack, "its upstream has no more free");
}

// Only a near fit, so that a small, lasting buffer does not split a large block.
u8* PoolMemoryResource::take_freed(const Stream* stream, std::size_t bytes,
                                   std::size_t most_looks) {
  const auto frees = std::ranges::find(freed_, stream, &StreamFrees::stream);
  if (frees == freed_.end()) return nullptr;
  std::deque<Freed>& blocks = frees->blocks;
  const auto oldest = blocks.end() - static_cast<i64>(std::min(most_looks, blocks.size()));
  for (auto freed = blocks.end(); freed != oldest;) {
    Block& block = (--freed)->block;
    if (block.bytes < bytes || block.bytes / 2 > bytes) continue;
    u8* start = block.start;
    block = {start + bytes, block.bytes - bytes};
    if (block.bytes == 0) blocks.erase(freed);
    return start;
  }
  return nullptr;
}

void PoolMemoryResource::collect_finished() {
  if (freed_.empty()) return;
  for (auto& [stream, blocks] : freed_) {
    for (; !blocks.empty() && blocks.front().ticket <= stream->completed(); blocks.pop_front()) {
      idle_.add(blocks.front().block);
    }
  }
  std::erase_if(freed_, [](const StreamFrees& frees) { return frees.blocks.empty(); });
}

// It holds the lock, so that afterwards every free byte is idle.
void PoolMemoryResource::wait_for_freed() {
  for (const StreamFrees& frees : freed_) frees.stream->synchronize();
  collect_finished();
}

// All of the pool's memory is idle.
void PoolMemoryResource::choose_supply(std::size_t page_bytes) {
  if (supply_) supply_->shrink_to(0);
  try {
    if (page_bytes != 0) {
      supply_ = page_supply(idle_, device_, page_bytes, clip(unlimited));
      return;
    }
  } catch (const Error&) {  // Such as a limit on the process's addresses.
    smallest_page_ = 0;
  }
  supply_ = slab_supply(idle_, device_, upstream_);
}

std::size_t PoolMemoryResource::page_bytes_for(std::size_t limit) const {
  if (smallest_page_ == 0) return 0;
  const std::size_t bytes =
      std::min(clip(limit) / pool_tuning::pages_per_limit, pool_tuning::most_page_bytes);
  return smallest_page_ * std::max<std::size_t>(1, std::bit_floor(bytes / smallest_page_));
}

bool PoolMemoryResource::grow_to_initial_size(Lock& lock) {
  const std::size_t unit = std::max(supply_->page_bytes(), allocation_alignment);
  const std::size_t bytes =
      std::min(divide_up(std::min(initial_bytes_, largest_request), unit), wanted_size() / unit) *
      unit;
  return bytes == 0 || supply_->grow({bytes, bytes, bytes, false}, lock);
}

// Managed memory may outgrow the device.
std::size_t PoolMemoryResource::clip(std::size_t limit) const {
  const std::size_t most = kind() == MemoryKind::device ? device_bytes_ : std::size_t{1} << 48;
  return std::min({limit, maximum_bytes_, most});
}

std::size_t PoolMemoryResource::wanted_size() const {
  return limits_ == 0 ? maximum_bytes_ : std::min(limits_, maximum_bytes_);
}

std::shared_ptr<PoolMemoryResource> default_pool(Device& device) {
  return per_device<SharedPool<CudaMemoryResource>>(device).pool;
}

PoolMemoryResource& pinned_pool(Device& device) {
  return *per_device<SharedPool<PinnedHostMemoryResource>>(device).pool;
}

}  // namespace headrace
