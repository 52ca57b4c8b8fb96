// The host device's memory. It starts poisoned, and has a guard page after each allocation. Small
// allocations can be touched only while the device runs work, so a stray host access faults.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>

#include "headrace/device/portable.hpp"

namespace headrace {

inline constexpr u8 poison_byte = 0xA5;

class HostDeviceMemory {
 public:
  enum class Space : u8 { device, pinned };

  void* allocate(Space space, std::size_t bytes);
  void deallocate(void* pointer) noexcept;
  [[nodiscard]] bool holds(Space space, const void* start, std::size_t bytes) const;
  void set_accessible(bool accessible);
  void fail_allocation_after(std::optional<u64> successes);

 private:
  struct Allocation {
    Space space;
    std::size_t bytes;
    u8* mapping;
    std::size_t usable_bytes;  // The guard page follows.
  };
  void protect(const Allocation& allocation) const;

  mutable std::mutex mutex_;
  std::map<const u8*, Allocation> allocations_;
  bool accessible_ = false;
  std::optional<u64> successes_left_;
};

// Makes one later allocation of host-device memory fail. An empty count withdraws the request.
void fail_host_device_allocation_after(std::optional<u64> successes);

}  // namespace headrace
