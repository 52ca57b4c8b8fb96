#include "headrace/flow/spill/store.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "headrace/device/error.hpp"
#include "headrace/flow/spill/tuning.hpp"

namespace headrace::spill {
namespace {

using tuning::host_slab_bytes;

constexpr std::size_t host_granule = 256;
constexpr std::size_t disk_granule = 4096;
constexpr std::size_t largest_file = std::size_t{1} << 62;

// Calls `visit(offset in the tier, offset in the block, bytes)` for each extent's used part.
template <class Visit>
void visit_extents(const std::vector<Extent>& extents, std::size_t bytes, Visit visit) {
  std::size_t done = 0;
  for (const Extent& extent : extents) {
    visit(extent.offset, done, std::min(extent.bytes, bytes - done));
    done += extent.bytes;
  }
}

}  // namespace

template <class Visit>
void Store::visit_host_runs(const Block& block, Visit visit) const {
  visit_extents(block.extents_, block.bytes_,
                [&](std::size_t offset, std::size_t start, std::size_t bytes) {
                  for (const std::size_t end = offset + bytes; offset < end;) {
                    const std::size_t within = offset % host_slab_bytes;
                    const std::size_t run = std::min(end - offset, host_slab_bytes - within);
                    std::unique_lock lock(mutex_);
                    u8* slab = slabs_[offset / host_slab_bytes];
                    lock.unlock();
                    visit(slab + within, start, run);
                    offset += run;
                    start += run;
                  }
                });
}

Block::~Block() {
  if (!extents_.empty()) store_->release(*this);
}

void Block::write(std::span<const u8> bytes) {
  expect(bytes.size() == bytes_, "a block is written whole");
  if (!file_) {
    store_->visit_host_runs(*this, [&](u8* memory, std::size_t start, std::size_t size) {
      std::memcpy(memory, &bytes[start], size);
    });
    return;
  }
  checksum_ = checksum(bytes);
  visit_extents(extents_, bytes_, [&](std::size_t offset, std::size_t start, std::size_t size) {
    file_->write(offset, bytes.subspan(start, size));
  });
}

void Block::read(std::span<u8> bytes) const {
  expect(bytes.size() == bytes_, "a block is read whole");
  if (!file_) {
    store_->visit_host_runs(*this, [&](const u8* memory, std::size_t start, std::size_t size) {
      std::memcpy(&bytes[start], memory, size);
    });
    return;
  }
  visit_extents(extents_, bytes_, [&](std::size_t offset, std::size_t start, std::size_t size) {
    file_->read(offset, bytes.subspan(start, size));
  });
  if (checksum(bytes) != checksum_) file_->fail_as_damaged();
}

Store::Store(SpillOptions options)
    : options_(std::move(options)),
      host_(options_.host_bytes, host_granule),
      disk_(largest_file, disk_granule) {}

Store::~Store() {
  for (u8* slab : slabs_) munmap(slab, host_slab_bytes);
}

bool Store::would_overflow(std::size_t bytes) const {
  const std::lock_guard lock(mutex_);
  return !host_.has_room_for(bytes);
}

Block Store::allocate(std::size_t bytes) {
  expect(bytes > 0, "a block is not empty");
  Block block(*this, bytes);
  const std::lock_guard lock(mutex_);
  if (host_.has_room_for(bytes)) {
    is_resting_ = false;
    block.extents_ = host_.take(bytes);
    if (map_slabs_for(block)) return block;
    for (const Extent& extent : std::exchange(block.extents_, {})) host_.give_back(extent);
  }
  if (options_.directory.empty()) {
    fail(ErrorKind::out_of_memory, "spilled data fills ", host_.used(),
         " bytes of host memory, with a host_memory_limit of ", options_.host_bytes,
         ", and spill_to_disk is off");
  }
  block.file_ = file_.lock();
  if (!block.file_) file_ = block.file_ = std::make_shared<SpillFile>(options_.directory);
  block.extents_ = disk_.take(bytes);
  return block;
}

bool Store::map_slabs_for(const Block& block) {
  const Extent& last = block.extents_.back();
  while (slabs_.size() * host_slab_bytes < last.offset + last.bytes) {
    void* slab =
        mmap(nullptr, host_slab_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab == MAP_FAILED) return false;
    // A huge page would take more than a small limit allows.
    if ((slabs_.size() + 1) * host_slab_bytes <= options_.host_bytes) {
      madvise(slab, host_slab_bytes, MADV_HUGEPAGE);
    }
    slabs_.push_back(static_cast<u8*>(slab));
  }
  return true;
}

void Store::release(Block& block) {
  if (block.file_) {
    for (const Extent& extent : block.extents_) block.file_->discard(extent);
  }
  const std::lock_guard lock(mutex_);
  for (const Extent& extent : block.extents_) (block.file_ ? disk_ : host_).give_back(extent);
}

// Pages that the system does not need meanwhile are used again without a fault.
void Store::rest() {
  const std::lock_guard lock(mutex_);
  if (host_.used() > 0 || std::exchange(is_resting_, true)) return;
  for (u8* slab : slabs_) madvise(slab, host_slab_bytes, MADV_FREE);
}

}  // namespace headrace::spill
