// Repeats each row of a chunk a number of times of its own. The repeats of all rows are numbered in
// turn, and are made a stretch at a time, so that no count is too large.
#pragma once

#include "headrace/column/column.hpp"

namespace headrace {

class Repeats {
 public:
  // `counts` is Int64, and a null or negative one is zero. A repeat takes `row_bytes`, and its
  // row's value of the Int64 column `text_bytes`.
  Repeats(Workspace& workspace, const Column& counts, const Column& text_bytes,
          std::size_t row_bytes);
  static std::size_t reservation(i64 rows);

  // One u64.
  [[nodiscard]] Buffer total() const;
  // One u64: where the stretch from `begin` that takes about `bytes` ends.
  Buffer end_of_stretch(Workspace& workspace, u64 begin, std::size_t bytes) const;
  // For each repeat from `begin`, its u32 row, and its i64 index among that row's.
  void list(Stream& stream, u64 begin, i64 count, const Buffer& rows, const Buffer& indexes) const;

 private:
  i64 rows_;
  // For each row and for the end, the repeats before it and their bytes.
  Buffer repeats_before_;
  Buffer bytes_before_;
};

}  // namespace headrace
