// The driver's stream-ordered allocator (cudaMallocAsync), in a pool that is this resource's own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>

#include "headrace/device/memory_driver.hpp"
#include "headrace/memory/resource.hpp"

namespace headrace {

class CudaAsyncMemoryResource final : public MemoryResource {
 public:
  static constexpr std::size_t keep_all = std::numeric_limits<std::size_t>::max();

  // The driver gives back idle memory above `release_threshold` when a stream is waited for.
  explicit CudaAsyncMemoryResource(Device& device, std::size_t initial_bytes = 0,
                                   std::size_t release_threshold = keep_all)
      : MemoryResource(MemoryKind::device, &device),
        pool_(memory_driver(device).create_pool(release_threshold)) {
    if (initial_bytes != 0) deallocate_sync(allocate_sync(initial_bytes), initial_bytes);
  }

 private:
  void* do_allocate(Stream& stream, std::size_t bytes) override {
    return pool_->allocate(stream, std::max<std::size_t>(bytes, 1));
  }
  void do_deallocate(Stream& stream, void* pointer, std::size_t /*bytes*/) noexcept override {
    pool_->deallocate(stream, pointer);
  }

  std::unique_ptr<DriverPool> pool_;
};

}  // namespace headrace
