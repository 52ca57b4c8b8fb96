// A stream-ordered, coalescing pool over another resource. Unless it has to grow, the time that it
// takes does not depend on how many blocks it holds.
//
// A freed block is reused at once by the stream that freed it, and by any other only when the work
// queued before the free is known to have run. So reuse never makes one stream wait for another,
// unless the pool can grow no further. A stream must last as long as the pool that it frees to.
//
// Directly over a CudaMemoryResource, the pool takes the device's memory in pages, which it can
// move and give back one by one. Over anything else it takes slabs.
#pragma once

#include <cstddef>
#include <deque>
#include <limits>
#include <memory>
#include <mutex>
#include <vector>

#include "headrace/memory/pool_supply.hpp"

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
  // Gives back all that it can, after waiting for the streams that freed it.
  void release();

  // While it has limits, the pool keeps to their sum wherever moving or returning idle memory lets
  // it. That is always so if each user leaves `slack_within` its limit unused: see
  // `hard_limit.hpp`.
  void add_limit(std::size_t bytes);
  void remove_limit(std::size_t bytes) noexcept;
  [[nodiscard]] std::size_t slack_within(std::size_t limit) const;

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Freed {
    Block block;
    u64 ticket;  // Idle once its stream has completed this many operations.
  };
  struct StreamFrees {
    Stream* stream;
    std::deque<Freed> blocks;
  };

  void* do_allocate(Stream& stream, std::size_t bytes) override;
  void do_deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept override;

  u8* take(const Stream* stream, std::size_t bytes);
  u8* take_slowly(const Stream* stream, std::size_t bytes, Lock& lock);
  u8* take_freed(const Stream* stream, std::size_t bytes, std::size_t most_looks);
  void collect_finished();
  void wait_for_freed();
  void choose_supply(std::size_t page_bytes);
  [[nodiscard]] std::size_t page_bytes_for(std::size_t limit) const;
  bool grow_to_initial_size(Lock& lock);
  [[nodiscard]] std::size_t clip(std::size_t limit) const;
  [[nodiscard]] std::size_t wanted_size() const;

  Device& device_;
  std::size_t device_bytes_;
  std::shared_ptr<MemoryResource> upstream_;
  std::size_t initial_bytes_;
  std::size_t maximum_bytes_;
  std::size_t smallest_page_ = 0;  // 0 for a pool of slabs.

  // One thread grows the pool at a time. An upstream's callback may come back in.
  std::recursive_mutex growth_mutex_;
  mutable std::mutex mutex_;
  FreeBlocks idle_;
  std::vector<StreamFrees> freed_;
  std::unique_ptr<PoolSupply> supply_;
  std::size_t taken_bytes_ = 0;
  std::size_t limits_ = 0;
};

// Pools that the whole process shares, and that keep their memory between queries.
std::shared_ptr<PoolMemoryResource> default_pool(Device& device);
PoolMemoryResource& pinned_pool(Device& device);

}  // namespace headrace
