// A stream-ordered, coalescing pool over another resource.
// A freed block is reused at once by the stream that freed it, and by any other only when the work
// queued before the free is known to have run. So reuse never makes one stream wait for another,
// unless the pool can grow no further.
#pragma once

#include <cstddef>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "headrace/memory/resource.hpp"

namespace headrace {

class PoolMemoryResource final : public MemoryResource {
 public:
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

  PoolMemoryResource(Device& device, std::shared_ptr<MemoryResource> upstream,
                     std::size_t initial_bytes = 0, std::size_t maximum_bytes = unlimited);
  ~PoolMemoryResource() override;

  // Memory that no stream is using, so that the host may write to it at once if it is pinned.
  void* allocate_idle(std::size_t bytes);

  // The bytes taken from upstream.
  [[nodiscard]] std::size_t size() const;

 private:
  struct Freed {
    u8* start;
    std::size_t bytes;
    u64 ticket;  // Idle once its stream has completed this many operations.
  };

  void* do_allocate(Stream& stream, std::size_t bytes) override;
  void do_deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept override;

  u8* take(const Stream* stream, std::size_t bytes);
  u8* take_idle(std::size_t bytes);
  u8* take_freed(const Stream* stream, std::size_t bytes);
  void collect_finished();
  void add_idle(u8* start, std::size_t bytes);
  void remove_idle(std::map<u8*, std::size_t>::iterator block);
  bool grow(std::size_t bytes);
  void return_empty_slabs();

  std::shared_ptr<MemoryResource> upstream_;
  StreamLease upstream_stream_;
  std::size_t maximum_bytes_;

  mutable std::mutex mutex_;
  std::size_t size_ = 0;
  std::map<u8*, std::size_t> slabs_;
  std::map<u8*, std::size_t> idle_by_address_;
  std::set<std::pair<std::size_t, u8*>> idle_by_size_;
  std::map<Stream*, std::deque<Freed>, std::less<>> freed_;
};

// Pools that the whole process shares, and that keep their memory between queries.
std::shared_ptr<PoolMemoryResource> default_pool(Device& device);
PoolMemoryResource& pinned_pool(Device& device);

}  // namespace headrace
