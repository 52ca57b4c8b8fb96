// Sums and extremes over a whole warp. Each is a single collective on the host device.
#pragma once

#include "headrace/device/simt.hpp"

namespace headrace::codec::pieces {

#ifdef __CUDACC__

HR_DEVICE u32 sum_of_lanes(u32 value) { return __reduce_add_sync(all_lanes, value); }
HR_DEVICE u32 union_of_lanes(u32 value) { return __reduce_or_sync(all_lanes, value); }
HR_DEVICE i32 least_of_lanes(i32 value) { return __reduce_min_sync(all_lanes, value); }

HR_DEVICE u64 union_of_lanes(u64 value) {
  return u64{union_of_lanes(static_cast<u32>(value >> 32))} << 32 |
         union_of_lanes(static_cast<u32>(value));
}

HR_DEVICE i64 least_of_lanes(i64 value) {
  const i32 high = static_cast<i32>(value >> 32);
  const i32 least_high = least_of_lanes(high);
  const u32 low = __reduce_min_sync(all_lanes, high == least_high ? static_cast<u32>(value) : ~0U);
  return static_cast<i64>(u64{static_cast<u32>(least_high)} << 32 | low);
}

template <class T>
HR_DEVICE BlockSum<T> scan_lanes(T value) {
  T sum = value;
  HR_UNROLL
  for (u32 step = 1; step < warp_lanes; step *= 2) {
    const T below = __shfl_up_sync(all_lanes, sum, step);
    if (lane_index() >= step) sum += below;
  }
  return {sum - value, __shfl_sync(all_lanes, sum, warp_lanes - 1)};
}

#else

template <class T>
HR_DEVICE BlockSum<T> scan_lanes(T value) {
  const HostExchange& exchange = *host_block->exchange(value);
  const u32 own = lane_index();
  u64 before = 0;
  u64 total = 0;
  for (u32 lane = 0; lane < warp_lanes; ++lane) {
    if (lane == own) before = total;
    total += exchange.values[lane];
  }
  return {static_cast<T>(before), static_cast<T>(total)};
}

HR_DEVICE u32 sum_of_lanes(u32 value) { return scan_lanes(value).total; }

template <class T>
HR_DEVICE T union_of_lanes(T value) {
  for (const u64 other : host_block->exchange(value)->values) value |= static_cast<T>(other);
  return value;
}

template <class T>
HR_DEVICE T least_of_lanes(T value) {
  for (const u64 other : host_block->exchange(static_cast<u64>(value))->values) {
    value = lesser(value, static_cast<T>(other));
  }
  return value;
}

#endif

template <class T>
HR_DEVICE T greatest_of_lanes(T value) {
  return ~least_of_lanes(~value);
}

// Scans the number of each lane's votes that are set.
template <u32 Count>
HR_DEVICE BlockSum<u32> scan_votes(const bool (&votes)[Count]) {
  u32 own = 0;
  HR_UNROLL
  for (const bool vote : votes) own += vote ? 1 : 0;
#ifdef __CUDACC__
  u32 before = 0;
  HR_UNROLL
  for (const bool vote : votes) before += count_ones(ballot(vote) & lanes_below());
  return {before, sum_of_lanes(own)};
#else
  return scan_lanes(own);
#endif
}

}  // namespace headrace::codec::pieces
