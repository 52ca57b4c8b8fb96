// Sorts any number of rows, stably. Rows that do not fit its allowance are split into ranges
// between sampled keys, and each range is sorted in turn. With a limit it is a top-k, which keeps
// at most about twice that many rows.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "headrace/compute/sort_key.hpp"
#include "headrace/operators/allowance.hpp"
#include "headrace/operators/partitions.hpp"
#include "headrace/operators/row_store.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {

class Sorter {
 public:
  Sorter(Context& context, std::vector<SortKey> keys, std::optional<i64> limit);

  Task<> add(Chunk chunk);
  // Gives the rows away in order.
  Task<> drain(const ChunkSink& sink);

 private:
  struct Output {
    const ChunkSink& sink;
    i64 wanted_rows;
  };

  Task<Chunk> select(const Chunk& chunk, Buffer rows);
  Task<Chunk> rows_before_bound(Chunk chunk);
  Task<> drop_rows_past_limit();
  Task<bool> keep_as_best(Chunk chunk);
  Task<> sort(RowStore rows, Output& output, bool is_whole);
  Task<> sort_at_once(RowStore rows, Output& output);
  Task<> sort_by_range(RowStore rows, Output& output);
  Task<Partitions> split(RowStore& rows, int ranges);
  Task<> sort_ranges(Partitions& partitions, Output& output);
  Task<Chunk> choose_bounds(RowStore& rows, i64 count);
  static Task<> send(Chunk chunk, Output& output);

  Context& context_;
  Workspace workspace_;
  Allowance allowance_;
  std::vector<SortKey> keys_;
  i64 limit_;
  RowStore rows_;
  std::optional<Partitions> ranges_;  // Has the rows instead, once they are certain not to fit.
  Chunk bound_;  // The last of the best `limit_` rows so far, once there have been enough.
};

}  // namespace headrace
