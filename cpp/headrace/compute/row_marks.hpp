// One bit for each row of a chunk, as the kernels that test rows write it.
//
// A warp owns a run of neighbouring rows, and goes through it in steps. In each step a thread tests
// a batch of rows that lie a warp's width apart, so that loads are coalesced and several are in
// flight together. The host device goes through the same batches in a plain loop.
#pragma once

#include "headrace/device/kernel_entry.hpp"

namespace headrace {

// Some of the rows `first`, `first + 32` and so on.
struct RowBatch {
  static constexpr u32 size = 8;
  static constexpr u32 step_rows = size * warp_lanes;

  u32 first;
  u32 members;  // A bit for each.

  [[nodiscard]] HR_DEVICE u32 row(u32 i) const { return first + (i * warp_lanes); }
  [[nodiscard]] HR_DEVICE bool has(u32 i) const { return (members >> i & 1) != 0; }
  HR_DEVICE void drop_if(u32 i, bool drops) { members &= ~(u32{drops} << i); }
};

struct RowMarks {
  static constexpr u32 block_warps = map_threads / warp_lanes;

  u32* words;
  u32* warp_counts;
  u32* block_counts;
  u32 rows;
  u32 steps;  // Of each warp.

  [[nodiscard]] HR_DEVICE u32 first_row(u32 warp) const {
    return warp * steps * RowBatch::step_rows;
  }
  [[nodiscard]] HR_DEVICE u32 end_row(u32 warp) const { return lesser(first_row(warp + 1), rows); }

  [[nodiscard]] HR_DEVICE RowBatch batch_at(u32 first) const {
    const u32 count =
        first < rows ? lesser(divide_up(rows - first, warp_lanes), RowBatch::size) : 0;
    return {first, (1U << count) - 1};
  }

  // The body of a map kernel. `test` returns those members of a batch that are to be marked.
  template <class Test>
  HR_DEVICE void mark(i64 thread, const Test& test) const;
};

#ifdef __CUDACC__

template <class Test>
HR_DEVICE void RowMarks::mark(i64 thread, const Test& test) const {
  __shared__ u32 counts[block_warps];
  const auto warp = static_cast<u32>(thread / warp_lanes);
  const u32 lane = lane_index();
  u32 count = 0;
  for (u32 first = first_row(warp); first < end_row(warp); first += RowBatch::step_rows) {
    const u32 marked = test(batch_at(first + lane));
    u32 own_word = 0;
    HR_UNROLL
    for (u32 i = 0; i < RowBatch::size; ++i) {
      const u32 word = ballot((marked >> i & 1) != 0);
      if (lane == i) own_word = word;
    }
    if (lane < RowBatch::size) words[(first / warp_lanes) + lane] = own_word;
    count += count_ones(marked);
  }
  count = warp_sum(count);
  if (lane == 0) warp_counts[warp] = counts[warp_index()] = count;
  sync_block();
  if (warp_index() != 0) return;
  count = warp_sum(lane < block_warps ? counts[lane] : 0);
  if (lane == 0) block_counts[block_index()] = count;
}

#else

template <class Test>
HR_DEVICE void RowMarks::mark(i64 thread, const Test& test) const {
  if (thread % warp_lanes != 0) return;
  const auto warp = static_cast<u32>(thread / warp_lanes);
  u32 count = 0;
  for (u32 first = first_row(warp); first < end_row(warp); first += RowBatch::step_rows) {
    u32* own = words + (first / warp_lanes);
    for (u32 i = 0; i < RowBatch::size; ++i) own[i] = 0;
    for (u32 lane = 0; lane < warp_lanes && first + lane < rows; ++lane) {
      const u32 marked = test(batch_at(first + lane));
      for (u32 i = 0; i < RowBatch::size; ++i) own[i] |= (marked >> i & 1) << lane;
      count += count_ones(marked);
    }
  }
  warp_counts[warp] = count;
  u32& of_block = block_counts[warp / block_warps];
  of_block = count + (warp % block_warps == 0 ? 0 : of_block);
}

#endif

}  // namespace headrace
