#include "headrace/device/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "headrace/device/address_sanitizer.hpp"
#include "headrace/device/error.hpp"

namespace headrace {
namespace {

constexpr std::size_t alignment = 256;
// Protection changes at every wait and costs time per page, which a grown pool cannot afford.
constexpr std::size_t largest_protected_bytes = std::size_t{2} << 20;

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace

void* HostDeviceMemory::allocate(Space space, std::size_t bytes) {
  const std::size_t padded = round_up(greater<std::size_t>(bytes, 1), alignment);
  const std::size_t usable = round_up(padded, page_bytes());
  const std::lock_guard lock(mutex_);
  if (space == Space::device && successes_left_ && (*successes_left_)-- == 0) {
    successes_left_.reset();
    fail(ErrorKind::out_of_memory, "the host device was told to fail this allocation");
  }
  void* mapping = mmap(nullptr, usable + page_bytes(), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    fail(ErrorKind::out_of_memory, "the host device could not allocate ", bytes, " bytes");
  }
  const Allocation allocation{space, bytes, static_cast<u8*>(mapping), usable};
  u8* start = allocation.mapping + usable - padded;
  madvise(mapping, usable, MADV_HUGEPAGE);
  std::memset(mapping, poison_byte, usable);
  mprotect(allocation.mapping + usable, page_bytes(), PROT_NONE);
  asan::forbid(mapping, usable - padded);
  asan::forbid(start + bytes, padded - bytes);
  protect(allocation);
  allocations_.emplace(start, allocation);
  return start;
}

void HostDeviceMemory::deallocate(void* pointer) noexcept {
  const std::lock_guard lock(mutex_);
  const auto entry = allocations_.extract(static_cast<const u8*>(pointer));
  if (entry.empty()) return;
  const Allocation& allocation = entry.mapped();
  asan::allow(allocation.mapping, allocation.usable_bytes);
  munmap(allocation.mapping, allocation.usable_bytes + page_bytes());
}

bool HostDeviceMemory::holds(Space space, const void* start, std::size_t bytes) const {
  const auto* first = static_cast<const u8*>(start);
  const std::lock_guard lock(mutex_);
  auto entry = allocations_.upper_bound(first);
  if (entry == allocations_.begin()) return false;
  --entry;
  const auto offset = static_cast<std::size_t>(first - entry->first);
  const Allocation& allocation = entry->second;
  return allocation.space == space && offset <= allocation.bytes &&
         bytes <= allocation.bytes - offset;
}

void HostDeviceMemory::set_accessible(bool accessible) {
  const std::lock_guard lock(mutex_);
  accessible_ = accessible;
  for (const auto& [start, allocation] : allocations_) protect(allocation);
}

void HostDeviceMemory::fail_allocation_after(std::optional<u64> successes) {
  const std::lock_guard lock(mutex_);
  successes_left_ = successes;
}

void HostDeviceMemory::protect(const Allocation& allocation) const {
  if (allocation.space != Space::device || allocation.bytes > largest_protected_bytes) return;
  mprotect(allocation.mapping, allocation.usable_bytes,
           accessible_ ? PROT_READ | PROT_WRITE : PROT_NONE);
}

}  // namespace headrace
