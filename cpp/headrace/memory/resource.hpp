// The memory-resource interface, through which every device allocation goes.
// Memory is stream-ordered: it may be used on the allocating stream at once, and may be freed while
// work that uses it is still queued on the freeing stream.
#pragma once

#include <cstddef>
#include <cstdint>

#include "headrace/device/device.hpp"

struct CUstream_st;

namespace headrace {

class Reservation;

inline constexpr std::size_t allocation_alignment = 256;

enum class MemoryKind : std::uint8_t { device, managed, pinned };

// The caller's own stream: a cudaStream_t, or a cuda::stream_ref.
struct NativeStream {
  NativeStream(CUstream_st* stream) : handle(stream) {}
  template <class Ref>
    requires requires(Ref ref, CUstream_st* stream) { stream = ref.get(); }
  NativeStream(Ref ref) : handle(ref.get()) {}

  CUstream_st* handle;
};

// Resources are thread-safe, and throw an out_of_memory Error when they run out.
class MemoryResource {
 public:
  explicit MemoryResource(MemoryKind kind = MemoryKind::device, Device* home = nullptr)
      : kind_(kind), home_(home) {}
  virtual ~MemoryResource() = default;

  [[nodiscard]] MemoryKind kind() const { return kind_; }
  // The device for calls that take no Stream. If null, they use the thread's current GPU.
  [[nodiscard]] Device* home() const { return home_; }

  void* allocate(Stream& stream, std::size_t bytes) { return do_allocate(stream, bytes); }
  void deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept {
    do_deallocate(stream, pointer, bytes);
  }

  // Called after each free of memory that a budget has paid for. A resource that keeps memory
  // which nobody can use may pay for it out of `freed`, before that returns to the budget.
  virtual void cover_slack(Reservation& /*freed*/) noexcept {}

  // The rest makes every resource a cuda::mr one; `cccl.hpp` adds the properties. An alignment is a
  // power of two up to `allocation_alignment`.
  void* allocate_sync(std::size_t bytes, std::size_t alignment = allocation_alignment);
  void deallocate_sync(void* pointer, std::size_t bytes,
                       std::size_t alignment = allocation_alignment) noexcept;
  void* allocate(NativeStream stream, std::size_t bytes, std::size_t alignment);
  void deallocate(NativeStream stream, void* pointer, std::size_t bytes,
                  std::size_t alignment) noexcept;
  bool operator==(const MemoryResource& other) const { return this == &other; }

  // The same calls, as CCCL 3.0 spells them.
  void* allocate(std::size_t bytes, std::size_t alignment) {
    return allocate_sync(bytes, alignment);
  }
  void deallocate(void* pointer, std::size_t bytes, std::size_t alignment) noexcept {
    deallocate_sync(pointer, bytes, alignment);
  }
  void* allocate_async(std::size_t bytes, std::size_t alignment, NativeStream stream) {
    return allocate(stream, bytes, alignment);
  }
  void deallocate_async(void* pointer, std::size_t bytes, std::size_t alignment,
                        NativeStream stream) noexcept {
    deallocate(stream, pointer, bytes, alignment);
  }

 private:
  virtual void* do_allocate(Stream& stream, std::size_t bytes) = 0;
  virtual void do_deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept = 0;

  MemoryKind kind_;
  Device* home_;
};

// Plain allocations from the stream's device. Each free waits for the whole device.
class CudaMemoryResource final : public MemoryResource {
 public:
  explicit CudaMemoryResource(Device* home = nullptr) : MemoryResource(MemoryKind::device, home) {}

 private:
  void* do_allocate(Stream& stream, std::size_t bytes) override {
    return stream.device().allocate(bytes);
  }
  void do_deallocate(Stream& stream, void* pointer, std::size_t /*bytes*/) noexcept override {
    stream.device().deallocate(pointer);
  }
};

// Page-locked host memory, which copies can read and write asynchronously.
class PinnedHostMemoryResource final : public MemoryResource {
 public:
  explicit PinnedHostMemoryResource(Device* home = nullptr)
      : MemoryResource(MemoryKind::pinned, home) {}

 private:
  void* do_allocate(Stream& stream, std::size_t bytes) override {
    return stream.device().allocate_pinned(bytes);
  }
  void do_deallocate(Stream& stream, void* pointer, std::size_t /*bytes*/) noexcept override {
    stream.device().deallocate_pinned(pointer);
  }
};

}  // namespace headrace
