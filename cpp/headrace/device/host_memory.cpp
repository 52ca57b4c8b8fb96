#include "headrace/device/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "headrace/device/address_sanitizer.hpp"
#include "headrace/device/error_types.hpp"
#include "headrace/device/host_access.hpp"
#include "headrace/device/immortal.hpp"

namespace headrace {
namespace {

constexpr std::size_t alignment = 256;
// Without a key, protection changes at every wait and costs time per page, which a grown pool
// cannot afford.
constexpr std::size_t largest_protected_bytes = std::size_t{2} << 20;

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

const AccessKey& access_key() {
  static const Immortal<AccessKey> key;
  return *key;
}

void unprotect(u8* pages, std::size_t bytes) {
  if (access_key().exists()) {
    access_key().unlock(pages, bytes);
  } else {
    mprotect(pages, bytes, PROT_READ | PROT_WRITE);
  }
}

u8* map_with_guard(std::size_t bytes, int protection) {
  void* mapping =
      mmap(nullptr, bytes + page_bytes(), protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    fail_as_full("the host device could not allocate ", bytes, " bytes");
  }
  madvise(mapping, bytes, MADV_HUGEPAGE);
  mprotect(static_cast<u8*>(mapping) + bytes, page_bytes(), PROT_NONE);
  return static_cast<u8*>(mapping);
}

}  // namespace

void* HostDeviceMemory::allocate(Space space, std::size_t bytes) {
  if (bytes > ~std::size_t{0} / 2) {
    fail_as_full("the host device could not allocate ", bytes, " bytes");
  }
  const std::size_t padded = round_up(greater<std::size_t>(bytes, 1), alignment);
  const std::size_t usable = round_up(padded, page_bytes());
  const std::size_t on_card = space == Space::device ? padded : 0;
  const std::lock_guard lock(mutex_);
  if (space != Space::pinned) admit(on_card);
  u8* mapping = map_with_guard(usable, PROT_READ | PROT_WRITE);
  u8* start = mapping + usable - padded;
  std::memset(mapping, poison_byte, usable);
  asan::forbid(mapping, usable - padded);
  asan::forbid(start + bytes, padded - bytes);

  Allocation& allocation = allocations_[start] = {space, bytes, mapping, usable};
  set_used(allocation, on_card);
  if (space == Space::managed) host_paging().add(mapping, usable);
  if (space == Space::device && bytes <= largest_protected_bytes) {
    allocation.protected_bytes = usable;
  }
  protect(allocation);
  return start;
}

u8* HostDeviceMemory::reserve(std::size_t bytes) {
  u8* start = map_with_guard(bytes, PROT_NONE);
  const std::lock_guard lock(mutex_);
  allocations_[start] = {Space::device, bytes, start, bytes};
  return start;
}

void HostDeviceMemory::deallocate(void* pointer) noexcept {
  const std::lock_guard lock(mutex_);
  const auto entry = allocations_.extract(static_cast<const u8*>(pointer));
  if (entry.empty()) return;
  Allocation& allocation = entry.mapped();
  set_used(allocation, 0);
  if (allocation.space == Space::managed) host_paging().remove(allocation.mapping);
  // Only the ends were forbidden, and a reserved range is too large to allow as a whole.
  asan::allow(allocation.mapping, page_bytes());
  asan::allow(allocation.mapping + allocation.usable_bytes - page_bytes(), page_bytes());
  munmap(allocation.mapping, allocation.usable_bytes + page_bytes());
}

// Of a range, the backed pages at its very start are protected.
void HostDeviceMemory::back(u8* range, std::size_t offset, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  admit(bytes);
  if (mprotect(range + offset, bytes, PROT_READ | PROT_WRITE) != 0) {
    fail_as_full("the host device could not allocate ", bytes, " bytes");
  }
  std::memset(range + offset, poison_byte, bytes);
  Allocation& allocation = allocations_.at(range);
  set_used(allocation, allocation.card_bytes + bytes);
  if (offset >= largest_protected_bytes) return;
  allocation.early_pages.insert(offset);
  std::size_t& end = allocation.protected_bytes;
  while (end < largest_protected_bytes && allocation.early_pages.contains(end)) end += bytes;
  end = std::min(end, largest_protected_bytes);
  protect(allocation);
}

void HostDeviceMemory::unback(u8* range, std::size_t offset, std::size_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  Allocation& allocation = allocations_.at(range);
  allocation.early_pages.erase(offset);
  if (offset < allocation.protected_bytes) {
    unprotect(range + offset, allocation.protected_bytes - offset);
    allocation.protected_bytes = offset;
  }
  mprotect(range + offset, bytes, PROT_NONE);
  madvise(range + offset, bytes, MADV_DONTNEED);
  set_used(allocation, allocation.card_bytes - bytes);
}

bool HostDeviceMemory::holds(Space space, const void* start, std::size_t bytes) const {
  const auto* first = static_cast<const u8*>(start);
  const std::lock_guard lock(mutex_);
  auto entry = allocations_.upper_bound(first);
  if (entry == allocations_.begin()) return false;
  --entry;
  const auto offset = static_cast<std::size_t>(first - entry->first);
  const Allocation& allocation = entry->second;
  const bool in_space =
      allocation.space == space || (allocation.space == Space::managed && space == Space::device);
  return in_space && offset <= allocation.bytes && bytes <= allocation.bytes - offset;
}

std::size_t HostDeviceMemory::used_bytes() const {
  const std::lock_guard lock(mutex_);
  return used_bytes_ + host_paging().resident_bytes();
}

void HostDeviceMemory::set_accessible(bool accessible) {
  if (access_key().exists()) {
    access_key().hold(accessible);
    return;
  }
  const std::lock_guard lock(mutex_);
  accessible_ = accessible;
  for (const auto& [start, allocation] : allocations_) protect(allocation);
}

void HostDeviceMemory::set_card_bytes(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  card_bytes_ = bytes;
  host_paging().set_room(card_bytes_ - std::min(card_bytes_, used_bytes_));
}

void HostDeviceMemory::fail_allocation_after(std::optional<u64> successes) {
  const std::lock_guard lock(mutex_);
  successes_left_ = successes;
}

void HostDeviceMemory::admit(std::size_t card_bytes) {
  if (successes_left_ && (*successes_left_)-- == 0) {
    successes_left_.reset();
    fail_as_full("the host device was told to fail this allocation");
  }
  if (card_bytes > card_bytes_ - std::min(card_bytes_, used_bytes_)) {
    fail_as_full("the host device has ", card_bytes_, " bytes, of which ", used_bytes_,
                 " are in use, and cannot allocate ", card_bytes, " more");
  }
}

void HostDeviceMemory::set_used(Allocation& allocation, std::size_t card_bytes) {
  used_bytes_ = used_bytes_ - allocation.card_bytes + card_bytes;
  allocation.card_bytes = card_bytes;
  host_paging().set_room(card_bytes_ - std::min(card_bytes_, used_bytes_));
}

void HostDeviceMemory::protect(const Allocation& allocation) const {
  if (allocation.protected_bytes == 0) return;
  if (access_key().exists()) {
    access_key().lock(allocation.mapping, allocation.protected_bytes);
  } else {
    mprotect(allocation.mapping, allocation.protected_bytes,
             accessible_ ? PROT_READ | PROT_WRITE : PROT_NONE);
  }
}

}  // namespace headrace
