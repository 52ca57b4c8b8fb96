// Kernels that show how a device runs threads.
#pragma once

#include "headrace/device/kernel.hpp"

namespace headrace::test {

inline constexpr u32 probe_threads = 96;

struct Observation {
  u32 odd_lanes;
  u32 same_third;
  u32 from_next_lane;
  u32 sum_before;
  u32 block_total;
  u32 arrival;
};

struct ProbeArgs {
  Observation* observations;
};

extern const Kernel<ProbeArgs> observe_collectives;
// Half of each warp waits at the block's barrier, and half at the warp's. Never run it on a GPU.
extern const Kernel<ProbeArgs> split_at_barriers;

}  // namespace headrace::test
