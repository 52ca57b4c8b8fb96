// What one round of decompressing and decoding does with a batch. The batch keeps its decompressed
// pages, so no later pass decompresses them again.
#pragma once

#include <functional>
#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/io/parquet/fetch.hpp"
#include "headrace/io/parquet/kernels/row_set.hpp"

namespace headrace::parquet {

// A column is decompressed whole, and decoding includes that.
enum class Step : u8 { none, decompress, decode };

struct Pass {
  std::vector<Step> steps;  // By column. Those that are not decoded are blank in the chunk.
  i64 output_rows = 0;
  RowSet wanted{};  // A leaf has all of its entries, whatever this is.
  // Queues more work on the chunk, which the pass waits for too. To save a wait, it may be given
  // fixed-width values that are not yet checked, and then be called again with better ones.
  std::function<void(const Chunk&)> sequel{};
  u64 sequel_reservation = 0;
};

inline Pass whole_pass(const FetchedBatch& batch) {
  Pass pass{{}, batch.rows};
  for (const FetchedColumn& column : batch.columns) {
    const bool is_made_later = column.form == Form::absent || column.form == Form::nested;
    pass.steps.push_back(is_made_later ? Step::none : Step::decode);
  }
  return pass;
}

}  // namespace headrace::parquet
