// Some of a batch's rows, as a bit for each. Counts beside the bits give a row's place among them
// in one step, and all of it is small enough to stay in the cache.
#pragma once

#include "headrace/column/column_view.hpp"
#include "headrace/device/bits.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::parquet {

struct RowSet {
  static constexpr u32 word_rows = 32;

  const u32* words = nullptr;  // Null for the set of all rows.
  const u64* rows_before_word = nullptr;

  [[nodiscard]] HR_HOST_DEVICE bool is_all() const { return words == nullptr; }

  // Also for the row after the last.
  [[nodiscard]] HR_DEVICE u32 rows_before(u32 row) const {
    const u32 lower_bits = words[row / word_rows] & ((1U << row % word_rows) - 1);
    return static_cast<u32>(rows_before_word[row / word_rows]) +
           static_cast<u32>(count_ones(lower_bits));
  }

  [[nodiscard]] HR_DEVICE u32 place_of(u32 row) const {
    return (words[row / word_rows] >> row % word_rows & 1) != 0 ? rows_before(row) : no_row;
  }
};

struct PackMarksArgs {
  static constexpr i64 most_threads = 1 << 16;

  const u8* marks;  // 0 or 1 for each bit of the words.
  i64 word_count;
  u32* words;
  u64* rows_in_word;
  u32* total;  // Starts at zero.
};

struct CountRowsBeforeArgs {
  RowSet set;
  const u32* rows;
  u32* counts;
};

// Launched for at most `most_threads` of the words.
extern const Kernel<PackMarksArgs> pack_marks_kernel;
extern const Kernel<CountRowsBeforeArgs> count_rows_before_kernel;

}  // namespace headrace::parquet
