// Keeps the lanes of a warp together in a loop that each could finish alone.
#pragma once

#include "headrace/device/simt.hpp"

namespace headrace::codec {

// The condition of a loop whose extra rounds are harmless. On a GPU, lanes that leave a loop of
// volatile loads at different times stay apart long after it, and all later code runs once for each
// part. So there the warp votes. The host device gains nothing from that, and saves the collective.
HR_DEVICE bool warp_continues(bool lane_continues) {
#ifdef __CUDACC__
  return __any_sync(all_lanes, lane_continues) != 0;
#else
  return lane_continues;
#endif
}

}  // namespace headrace::codec
