// The memory-resource interface, through which every device allocation goes.
// Memory is stream-ordered: it may be used on the allocating stream at once, and may be freed while
// work that uses it is still queued on the freeing stream.
#pragma once

#include <cstddef>

#include "headrace/device/device.hpp"

namespace headrace {

inline constexpr std::size_t allocation_alignment = 256;

// Resources are thread-safe, and throw an out_of_memory Error when they run out.
class MemoryResource {
 public:
  virtual ~MemoryResource() = default;
  virtual void* allocate(Stream& stream, std::size_t bytes) = 0;
  virtual void deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept = 0;
};

// Plain allocations from the stream's device. Each free waits for the whole device.
class CudaMemoryResource final : public MemoryResource {
 public:
  void* allocate(Stream& stream, std::size_t bytes) override {
    return stream.device().allocate(bytes);
  }
  void deallocate(Stream& stream, void* pointer, std::size_t /*bytes*/) noexcept override {
    stream.device().deallocate(pointer);
  }
};

// Page-locked host memory, which copies can read and write asynchronously.
class PinnedHostMemoryResource final : public MemoryResource {
 public:
  void* allocate(Stream& stream, std::size_t bytes) override {
    return stream.device().allocate_pinned(bytes);
  }
  void deallocate(Stream& stream, void* pointer, std::size_t /*bytes*/) noexcept override {
    stream.device().deallocate_pinned(pointer);
  }
};

}  // namespace headrace
