// The three kernels of the match finder.
//
// A segment has two bytes of scratch for each of its own. They first hold its links: for every
// position, the distance back to the last one whose four bytes have the same hash, or 0. Its
// matches then replace them, which works because each takes the room of four links and covers at
// least four bytes.
#pragma once

#include "headrace/codec/common/matches.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::codec {

inline constexpr u32 hashed_bytes = 4;
static_assert(sizeof(Match) == hashed_bytes * sizeof(u16));

struct MatchSearch {
  [[nodiscard]] HR_DEVICE bool has_segment(u32 segment) const {
    return segment < lists.first_segments[chunk_count];
  }

  [[nodiscard]] HR_DEVICE Match* room_of(u32 segment) const {
    return lists.matches + (lists.segments[segment].matches - lists.matches);
  }

  const Chunk* chunks;
  u64 chunk_count;
  MatchLists lists;
  MatchRules rules;
  u32 stride;  // An offset that is always tried, as columns of numbers repeat at it.
};

// One block in all.
extern const Kernel<MatchSearch> plan_segments_kernel;
// One block per segment, each.
extern const Kernel<MatchSearch> link_positions_kernel;
extern const Kernel<MatchSearch> choose_matches_kernel;

}  // namespace headrace::codec
