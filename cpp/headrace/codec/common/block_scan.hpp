// A prefix sum over a writer block in two halves, so that several sums share the caller's barrier.
#pragma once

#include "headrace/codec/tuning.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::codec {

// Lives in shared memory. A barrier lies between `begin` and `finish`, and another before reuse.
class BlockScan {
 public:
  // Returns the sum over the lanes below. An idle warp brings only zeros, and skips the work.
  HR_DEVICE u32 begin(u32 value, bool warp_is_idle) {
    const u32 inclusive = warp_is_idle ? 0 : warp_inclusive_sum(value);
    if (lane_index() == warp_lanes - 1) totals_[warp_index()] = inclusive;
    return inclusive - value;
  }

  [[nodiscard]] HR_DEVICE BlockSum<u32> finish(u32 lanes_before) const {
#ifdef __CUDACC__
    const u32 total = lane_index() < warps ? totals_[lane_index()] : 0;
    return {lanes_before + __reduce_add_sync(all_lanes, lane_index() < warp_index() ? total : 0),
            __reduce_add_sync(all_lanes, total)};
#else
    BlockSum<u32> sum{lanes_before, 0};
    const u32 own = warp_index();
    for (u32 warp = 0; warp < warps; ++warp) {
      if (warp == own) sum.before += sum.total;
      sum.total += totals_[warp];
    }
    return sum;
#endif
  }

 private:
  static constexpr u32 warps = tuning::writer_threads / warp_lanes;
  u32 totals_[warps];
};

}  // namespace headrace::codec
