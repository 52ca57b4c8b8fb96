// The kinds of memory that a device offers beyond plain and pinned allocations. Memory resources
// are built on this; nothing else should need it.
#pragma once

#include <cstddef>
#include <memory>

#include "headrace/device/device.hpp"

namespace headrace {

// The driver's own figures, which include other processes.
struct MemoryUsage {
  std::size_t used_bytes;
  std::size_t free_bytes;
};

// Addresses whose pages get device memory one by one. No queued work may use a page that loses it.
class AddressRange {
 public:
  virtual ~AddressRange() = default;
  [[nodiscard]] virtual u8* start() const = 0;

  // Throws an out_of_memory Error if the device is full.
  virtual void back(std::size_t page) = 0;
  virtual void unback(std::size_t page) noexcept = 0;
  // Hands one page's memory to another, without its contents. After an error neither has any.
  virtual void move(std::size_t from, std::size_t to) = 0;
};

// The driver's own stream-ordered pool.
class DriverPool {
 public:
  virtual ~DriverPool() = default;
  virtual void* allocate(Stream& stream, std::size_t bytes) = 0;
  virtual void deallocate(Stream& stream, void* pointer) noexcept = 0;
};

class MemoryDriver {
 public:
  virtual ~MemoryDriver() = default;

  virtual MemoryUsage usage() = 0;

  // A page is a multiple of this. It is 0 if the device has no address ranges.
  virtual std::size_t smallest_page() = 0;
  virtual std::unique_ptr<AddressRange> reserve_range(std::size_t pages,
                                                      std::size_t page_bytes) = 0;

  // It keeps up to `kept_bytes` of idle memory.
  virtual std::unique_ptr<DriverPool> create_pool(std::size_t kept_bytes) = 0;

  // Managed memory is freed by `Device::deallocate`. The other two calls are hints about it.
  virtual void* allocate_managed(std::size_t bytes) = 0;
  virtual void prefer_device(const void* start, std::size_t bytes) = 0;
  virtual void prefetch(Stream& stream, const void* start, std::size_t bytes) = 0;
};

MemoryDriver& memory_driver(Device& device);
MemoryDriver& host_memory_driver();

// The calling thread's current GPU, or the host device if there is no GPU.
Device& current_device();

}  // namespace headrace
