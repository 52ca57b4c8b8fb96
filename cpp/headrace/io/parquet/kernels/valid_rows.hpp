// Lists the rows of a page that have a value, so that the value decoders can skip the others.
#pragma once

#include "headrace/device/simt.hpp"
#include "headrace/io/parquet/kernels/page.hpp"

namespace headrace::parquet {

// The whole block calls it. `has_value(row)` is 0 or 1.
template <class HasValue>
HR_DEVICE void list_valid_rows(u32 rows, u32* list, u32 (&sums)[page_warps], HasValue has_value) {
  constexpr u32 rows_per_thread = 8;
  u32 listed = 0;
  for (u32 tile = 0; tile < rows; tile += page_threads * rows_per_thread) {
    const u32 first = tile + (thread_index() * rows_per_thread);
    u32 valid = 0;
    HR_UNROLL
    for (u32 k = 0; k < rows_per_thread; ++k) {
      if (first + k < rows) valid |= u32{has_value(first + k)} << k;
    }
    const BlockSum<u32> sum = block_exclusive_sum(static_cast<u32>(count_ones(valid)), sums);
    for (u32 index = listed + sum.before; valid != 0; valid &= valid - 1) {
      list[index++] = first + static_cast<u32>(trailing_zeros(valid));
    }
    listed += sum.total;
  }
}

}  // namespace headrace::parquet
