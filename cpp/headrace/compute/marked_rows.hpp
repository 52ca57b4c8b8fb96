// From marks to selections, in order, with one launch and nothing read back in between.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/compute/row_marks.hpp"

namespace headrace {

// Memory for the marks of at least one row. Launch a kernel of `threads` that sets them.
class MarkedRows {
 public:
  static std::size_t reservation(i64 rows);
  MarkedRows(Workspace& workspace, i64 rows);

  [[nodiscard]] const RowMarks& marks() const { return marks_; }
  [[nodiscard]] i64 threads() const { return blocks_ * map_threads; }

  // For each u32 array, its values at the marked rows, in a buffer with room for all rows. An empty
  // array stands for the rows' numbers. With `unless_all`, they are not set if all rows are marked.
  std::vector<Buffer> list(Workspace& workspace, const std::vector<Buffer>& arrays, bool unless_all,
                           std::optional<i64> most_marked = {}) const;
  // One u64, which `list` sets.
  [[nodiscard]] Buffer count() const { return memory_.slice(0, sizeof(u64)); }

 private:
  i64 blocks_;
  Buffer memory_;
  RowMarks marks_{};
};

// The marked rows of a chunk. Columns that shared a selection share the new one too.
class KeptRows {
 public:
  static std::size_t reservation(const Chunk& chunk);
  KeptRows(Workspace& workspace, const MarkedRows& marked, Chunk chunk);

  // Once the stream has finished. `count` is that of the marks.
  [[nodiscard]] Chunk take(i64 count) &&;

 private:
  Chunk chunk_;
  std::map<const u8*, Buffer> composed_;  // By the selection that each replaces.
};

}  // namespace headrace
