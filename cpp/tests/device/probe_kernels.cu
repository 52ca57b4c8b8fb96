#include "tests/device/probe_kernels.hpp"

#include "headrace/device/atomics.hpp"

namespace headrace::test {
namespace {

struct ObserveCollectives {
  using Args = ProbeArgs;
  static constexpr u32 threads = probe_threads;
  struct Shared {
    u32 scratch[threads / warp_lanes];
    u32 arrivals;
    u8 beyond_the_default_limit[60000];
  };

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const u32 thread = thread_index();
    if (thread == 0) shared.arrivals = 0;
    shared.beyond_the_default_limit[sizeof(shared.beyond_the_default_limit) - 1 - thread] = 1;
    sync_block();
    Observation& seen = args.observations[(block_index() * threads) + thread];
    seen.arrival = atomic_add(&shared.arrivals, 1U);
    seen.odd_lanes = ballot(thread % 2 == 1);
    seen.same_third = match_any(lane_index() % 3);
    seen.from_next_lane = shuffle(thread, lane_index() + 1);
    const BlockSum<u32> sum = block_exclusive_sum(thread, shared.scratch);
    seen.sum_before = sum.before;
    seen.block_total = sum.total;
  }
};

struct SplitAtBarriers {
  using Args = ProbeArgs;
  using Shared = NoShared;
  static constexpr u32 threads = probe_threads;

  static HR_DEVICE void run(const Args& /*args*/, Shared& /*shared*/) {
    if (thread_index() % 2 == 0) {
      sync_block();
    } else {
      sync_warp();
    }
  }
};

}  // namespace

HR_BLOCK_KERNEL(observe_collectives, ObserveCollectives);
HR_BLOCK_KERNEL(split_at_barriers, SplitAtBarriers);

}  // namespace headrace::test
