// The lanes of a warp that happen to make the same request at the same moment, so that one of them
// can make it for all. Any lanes may be missing: each collective names its members, and nothing
// assumes that they run in lock step.
#pragma once

#include "headrace/device/simt.hpp"
#include "headrace/heap/core/words.hpp"

namespace headrace::heap::detail {

#ifdef __CUDACC__

class Peers {
 public:
  // Lanes that pass the same address are peers.
  explicit HR_DEVICE Peers(const void* request)
      : lanes_(__match_any_sync(__activemask(), reinterpret_cast<u64>(request))) {}

  HR_DEVICE u32 count() const { return count_ones(lanes_); }

  HR_DEVICE u32 rank() const {
    u32 below;  // Not from threadIdx, since the caller's blocks may have any shape.
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
    return count_ones(lanes_ & below);
  }

  // Both order the peers' memory accesses.
  HR_DEVICE u64 from_first(u64 value) {
    __syncwarp(lanes_);
    return __shfl_sync(lanes_, value, trailing_zeros(lanes_));
  }

  HR_DEVICE u64 united(u64 bits) {
    if (count() == 1) return bits;
    __syncwarp(lanes_);
    return __reduce_or_sync(lanes_, static_cast<u32>(bits)) |
           (u64{__reduce_or_sync(lanes_, static_cast<u32>(bits >> 32))} << 32);
  }

 private:
  u32 lanes_;
};

// Differs from warp to warp and from call to call.
HR_DEVICE u32 fresh_seed() {
  u32 multiprocessor;
  u32 warp;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(warp));
  return scramble((multiprocessor * 64 + warp) * 0x9e3779b1U + static_cast<u32>(clock()));
}

#else

// Where threads switch, the first to come waits a few turns for others to join it. Otherwise each
// thread is alone.
class Peers {
 public:
  explicit Peers(const void* request) : own_{request} {
    if (host_thread_switch == nullptr) return;
    Meeting*& open = open_meetings[warp_index()];
    if (open != nullptr && open->request == request) {
      meeting_ = open;
      rank_ = meeting_->count++;
      while (!meeting_->closed) let_others_run();
      return;
    }
    open = meeting_;
    let_others_run();
    let_others_run();
    if (open == meeting_) open = nullptr;
    meeting_->closed = true;
  }
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;

  // The meeting is on the first peer's stack.
  ~Peers() {
    ++meeting_->departed;
    while (rank_ == 0 && meeting_->departed < meeting_->count) let_others_run();
  }

  [[nodiscard]] u32 count() const { return meeting_->count; }
  [[nodiscard]] u32 rank() const { return rank_; }
  u64 from_first(u64 value) { return united(rank_ == 0 ? value : 0); }

  u64 united(u64 bits) {
    u64& total = meeting_->totals[rounds_++ % 2];
    if (meeting_->arrivals++ % count() == 0) total = 0;
    total |= bits;
    while (meeting_->arrivals < rounds_ * count()) let_others_run();
    return total;
  }

 private:
  struct Meeting {
    const void* request;
    u32 count = 1;
    u32 arrivals = 0;
    u32 departed = 0;
    bool closed = false;
    u64 totals[2] = {};
  };
  static inline Meeting* open_meetings[warp_lanes] = {};

  Meeting own_;
  Meeting* meeting_ = &own_;
  u32 rank_ = 0;
  u32 rounds_ = 0;
};

inline u32 fresh_seed() {
  static u32 calls = 0;
  return scramble(++calls);
}

#endif

}  // namespace headrace::heap::detail
