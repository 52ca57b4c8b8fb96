// Where one line of work runs and allocates: a stream of its own and a reservation to draw on.
//
// A buffer is freed in the order of the stream that made it. So scratch may be dropped while this
// stream still uses it, but a buffer from another workspace must be kept until this stream has
// finished with it. While an exception unwinds, freeing waits for the device, so a failure never
// frees memory under a running kernel.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "headrace/device/device.hpp"
#include "headrace/memory/budget.hpp"
#include "headrace/memory/buffer.hpp"
#include "headrace/memory/resource.hpp"

namespace headrace {

// The memory of one query: where it comes from, what limits it, and how much it took.
struct MemoryAccount {
  std::shared_ptr<MemoryResource> resource;
  std::shared_ptr<Budget> budget;
  std::atomic<std::size_t> allocated_bytes = 0;
  std::atomic<std::size_t> peak_bytes = 0;
};

// The bytes that an allocation takes from a reservation.
constexpr std::size_t reserved_size(std::size_t bytes) {
  return round_up(bytes, allocation_alignment);
}

class Workspace {
 public:
  Workspace(Device& device, std::shared_ptr<MemoryAccount> account,
            Priority priority = Priority::urgent);
  Workspace(Workspace&&) = default;
  ~Workspace();

  [[nodiscard]] Stream& stream() const { return *stream_; }
  [[nodiscard]] Device& device() const { return stream_->device(); }

  void add_reservation(Reservation reservation) { reservation_.merge(std::move(reservation)); }
  void release_reservation() { reservation_ = {}; }

  // Undefined contents, aligned to 256 bytes, and readable up to the next multiple of 16. What the
  // reservation does not cover is reserved now, by spilling if need be, but without waiting for
  // other work to end; failing that it throws. Do not call it in a worker's job.
  Buffer allocate(std::size_t bytes);
  Buffer allocate_zeroed(std::size_t bytes);

  template <class T>
  Buffer allocate_array(i64 count) {
    return allocate(static_cast<std::size_t>(count) * sizeof(T));
  }

  // For small things such as descriptors and counters. `values` may go as soon as this returns.
  Buffer upload_bytes(std::span<const std::byte> values);
  template <class T>
  Buffer upload(const std::vector<T>& values) {
    return upload_bytes(std::as_bytes(std::span(values)));
  }

  // A copy in pinned host memory, which may be read once the stream has finished.
  Buffer download(const Buffer& source);

 private:
  StreamLease stream_;
  std::shared_ptr<MemoryAccount> account_;
  Reservation reservation_;
};

}  // namespace headrace
