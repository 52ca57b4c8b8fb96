// What a thread of a block kernel can ask and do: its position, barriers and warp collectives.
// Every lane of a warp that has not returned must take part in each collective. The host device
// runs threads as fibers and fails a kernel that breaks this rule.
#pragma once

#include "headrace/device/bits.hpp"
#include "headrace/device/portable.hpp"

namespace headrace {

inline constexpr u32 warp_lanes = 32;
inline constexpr u32 all_lanes = 0xffffffffU;

// The values that the lanes of a host warp brought to one collective.
struct HostExchange {
  u64 values[warp_lanes];
  u32 present;
};

// The running block of the host device. Generated kernels live in libraries of their own, so they
// reach the fiber scheduler through these pointers.
struct HostBlock {
  u32 thread;
  u32 block;
  u32 blocks;
  void* shared;
  void (*barrier)();
  const HostExchange* (*exchange)(u64 value);
};

#ifdef __CUDACC__

HR_DEVICE u32 thread_index() { return threadIdx.x; }
HR_DEVICE u32 block_index() { return blockIdx.x; }
HR_DEVICE u32 block_count() { return gridDim.x; }
HR_DEVICE void sync_block() { __syncthreads(); }
HR_DEVICE void sync_warp() { __syncwarp(); }
HR_DEVICE u32 ballot(bool vote) { return __ballot_sync(all_lanes, vote); }
HR_DEVICE u32 match_any(u32 value) { return __match_any_sync(all_lanes, value); }
HR_DEVICE u32 shuffle_word(u32 value, u32 lane) {
  return __shfl_sync(all_lanes, value, static_cast<int>(lane));
}

#else

inline thread_local HostBlock* host_block = nullptr;

HR_DEVICE u32 thread_index() { return host_block->thread; }
HR_DEVICE u32 block_index() { return host_block->block; }
HR_DEVICE u32 block_count() { return host_block->blocks; }
HR_DEVICE void sync_block() { host_block->barrier(); }
HR_DEVICE void sync_warp() { host_block->exchange(0); }

HR_DEVICE u32 lanes_holding(const HostExchange& exchange, u64 value) {
  u32 lanes = 0;
  for (u32 lane = 0; lane < warp_lanes; ++lane)
    lanes |= u32{exchange.values[lane] == value} << lane;
  return lanes & exchange.present;
}

HR_DEVICE u32 ballot(bool vote) { return lanes_holding(*host_block->exchange(vote ? 1 : 0), 1); }
// The lanes that hold the same value as this one.
HR_DEVICE u32 match_any(u32 value) { return lanes_holding(*host_block->exchange(value), value); }
HR_DEVICE u32 shuffle_word(u32 value, u32 lane) {
  return static_cast<u32>(host_block->exchange(value)->values[lane % warp_lanes]);
}

#endif

HR_DEVICE u32 lane_index() { return thread_index() % warp_lanes; }
HR_DEVICE u32 warp_index() { return thread_index() / warp_lanes; }
HR_DEVICE u32 lanes_below() { return (1U << lane_index()) - 1; }

// The value that `lane` (mod 32) holds.
template <class T>
HR_DEVICE T shuffle(const T& value, u32 lane) {
  constexpr u32 count = (sizeof(T) + 3) / 4;
  u32 words[count] = {};
  copy_bytes(words, &value, sizeof(T));
  HR_UNROLL
  for (u32 i = 0; i < count; ++i) words[i] = shuffle_word(words[i], lane);
  T result;
  copy_bytes(&result, words, sizeof(T));
  return result;
}

template <class T>
HR_DEVICE T warp_inclusive_sum(T value) {
  HR_UNROLL
  for (u32 step = 1; step < warp_lanes; step *= 2) {
    const T below = shuffle(value, lane_index() - step);
    if (lane_index() >= step) value += below;
  }
  return value;
}

template <class T>
HR_DEVICE T warp_sum(T value) {
  HR_UNROLL
  for (u32 step = 1; step < warp_lanes; step *= 2) value += shuffle(value, lane_index() ^ step);
  return value;
}

template <class T>
struct BlockSum {
  T before;
  T total;
};

// Sums over a whole block. `scratch` is shared memory, and is free again on return.
template <class T, u32 Warps>
HR_DEVICE BlockSum<T> block_exclusive_sum(T value, T (&scratch)[Warps]) {
  const T inclusive = warp_inclusive_sum(value);
  if (lane_index() == warp_lanes - 1) scratch[warp_index()] = inclusive;
  sync_block();
  BlockSum<T> sum{static_cast<T>(inclusive - value), T{}};
  HR_UNROLL
  for (u32 warp = 0; warp < Warps; ++warp) {
    if (warp < warp_index()) sum.before += scratch[warp];
    sum.total += scratch[warp];
  }
  sync_block();
  return sum;
}

}  // namespace headrace
