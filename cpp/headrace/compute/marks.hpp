// Rows that a kernel has marked with a bit each (generated/marks.hpp), as a list or as ranks.
#pragma once

#include "headrace/compute/generated/marks.hpp"
#include "headrace/memory/workspace.hpp"

namespace headrace {

class Marks {
 public:
  // For at least one row. The bits are undefined until a kernel of `spans` blocks has set them.
  Marks(Workspace& workspace, i64 rows);
  // Covers `ranks`, but not `list`.
  static std::size_t reservation(i64 rows);

  [[nodiscard]] const generated::RowMarks& view() const { return view_; }
  [[nodiscard]] i64 spans() const { return divide_up(view_.rows, view_.span_rows); }

  // Both write the number of marked rows to `count` on the device, unless that is null.
  // The marked rows as ascending u32 values, of which there may be at most `most`.
  Buffer list(Workspace& workspace, i64 most, u64* count) const;
  // For each word of bits, a u32 that counts the marks before it.
  Buffer ranks(Workspace& workspace, u64* count) const;

 private:
  Buffer memory_;
  generated::RowMarks view_{};
};

// Marks each of `count` records of `record_words` words whose first word is not zero.
Marks mark_nonzero_records(Workspace& workspace, const u64* words, u32 record_words, i64 count);

}  // namespace headrace
