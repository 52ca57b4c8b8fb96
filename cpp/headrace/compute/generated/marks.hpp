// A bit for each row of a chunk, and how many are set in each span of rows. That is all that
// compute/marks.hpp needs to list or rank the marked rows, so no block waits for another.
#pragma once

#include "headrace/device/simt.hpp"

namespace headrace::generated {

inline constexpr u32 mark_threads = 256;

struct RowMarks {
  u32* words;
  u32* span_counts;
  u32 rows;
  u32 span_rows;  // A multiple of `mark_threads`.
};

struct MarkShared {
  u32 sums[mark_threads / warp_lanes];
};

// A block marks one span, a warp makes a word at a time, and a thread tests a row.
template <class Test>
HR_DEVICE void mark_span(const RowMarks& marks, MarkShared& shared, Test test) {
  const u32 begin = block_index() * marks.span_rows;
  const u32 end = lesser(begin + marks.span_rows, marks.rows);
  u32 count = 0;
  HR_NO_UNROLL
  for (u32 row = begin + thread_index(); row - lane_index() < end; row += mark_threads) {
    const u32 word = ballot(row < end && test(row));
    if (lane_index() == 0) marks.words[row / warp_lanes] = word;
    count += count_ones(word);
  }
  if (lane_index() == 0) shared.sums[warp_index()] = count;
  sync_block();
  if (thread_index() != 0) return;
  count = 0;
  for (const u32 sum : shared.sums) count += sum;
  marks.span_counts[block_index()] = count;
}

}  // namespace headrace::generated
