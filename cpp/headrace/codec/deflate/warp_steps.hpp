// Warp collectives for inner loops. Each costs the host device a single exchange.
#pragma once

#include "headrace/device/simt.hpp"

namespace headrace::codec::deflate {

HR_DEVICE BlockSum<u32> warp_prefix(u32 value) {
#ifdef __CUDACC__
  u32 sum = value;
  HR_UNROLL
  for (u32 step = 1; step < warp_lanes; step *= 2) {
    asm volatile(
        "{ .reg .u32 below; .reg .pred exists;"
        "  shfl.sync.up.b32 below|exists, %0, %1, 0, -1;"
        "  @exists add.u32 %0, %0, below; }"
        : "+r"(sum)
        : "r"(step));
  }
  return {sum - value, shuffle_word(sum, warp_lanes - 1)};
#else
  const u64* values = host_block->exchange(value)->values;
  const u32 own = lane_index();
  BlockSum<u32> sum{0, 0};
  for (u32 lane = 0; lane < warp_lanes; ++lane) {
    if (lane == own) sum.before = sum.total;
    sum.total += static_cast<u32>(values[lane]);
  }
  return sum;
#endif
}

HR_DEVICE u32 warp_xor(u32 value) {
#ifdef __CUDACC__
  return __reduce_xor_sync(all_lanes, value);
#else
  u64 all = 0;
  for (const u64 other : host_block->exchange(value)->values) all ^= other;
  return static_cast<u32>(all);
#endif
}

}  // namespace headrace::codec::deflate
