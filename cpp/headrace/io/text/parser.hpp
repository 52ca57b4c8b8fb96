// Turns the lines of a text on the device into columns.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/flow/context.hpp"
#include "headrace/io/text/kernels/lines.hpp"
#include "headrace/io/text/kernels/rows.hpp"
#include "headrace/io/text/source.hpp"

namespace headrace::text {

// The whole lines of a block, with the one that began before it.
struct Lines {
  const FilePart* part = nullptr;
  DeviceText text{};
  Buffer starts{};
  u32 count = 0;
  u64 offset = 0;        // Of the first, in the file's text.
  u64 lines_before = 0;  // In the part.
  bool has_added_line_end = false;
};

// Something that keeps a line from becoming a row.
struct Flaw {
  std::string cause;
  bool is_error = false;  // In Polars too, provided that the lines before have no flaw.
  u32 line = 0;           // Of the `Lines`.
  u64 offset = 0;         // In the file's text.
};

struct ParsedLines {
  Chunk chunk{};  // Complete. Only its row count is set if there is a flaw.
  std::optional<Flaw> flaw{};
};

// Any number of coroutines may parse at once.
class Parser {
 public:
  Parser(Context& context, const TextScanRequest& request);

  [[nodiscard]] const LineFormat& line_format() const { return common_.format; }
  // The most that a line's row takes, apart from text.
  [[nodiscard]] u64 row_bytes() const { return row_bytes_; }

  Task<ParsedLines> parse(Workspace& workspace, const Lines& lines, u32 first, u32 count);

 private:
  struct Attempt;

  void describe(std::size_t target, const DataType& type);
  void add_literals(std::size_t target, const std::vector<std::string>& literals);
  [[nodiscard]] std::vector<std::size_t> column_order(const FilePart& part) const;
  [[nodiscard]] bool may_skip_lines() const;
  void launch_rows(Workspace& workspace, const Lines& lines, u32 first, Attempt& attempt) const;
  std::optional<Flaw> note_columns(Attempt& attempt, const Lines& lines);
  Task<Flaw> explain_fault(Workspace& workspace, const Lines& lines, const Attempt& attempt);

  Context& context_;
  const TextScanRequest& request_;
  std::vector<DataType> types_;
  RowsArgs common_{};
  u64 row_bytes_ = 0;
  std::vector<Target> targets_;
  std::vector<u8> literal_bytes_{0};
  std::vector<row::TextSpan> literals_{{0, 0}};
  std::vector<std::atomic<u32>> forms_;  // Of each column's dates and times.
  std::atomic<u64> arena_bytes_per_line_ = 0;
};

}  // namespace headrace::text
