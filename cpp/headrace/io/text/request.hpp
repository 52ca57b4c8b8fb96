// What a plan asks of a scan of CSV or JSON lines.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "headrace/io/scan_request.hpp"

namespace headrace {

struct TextColumn {
  std::string name;
  DataType type;
  std::vector<std::string> null_values{};
  bool is_category = false;  // A String that will become a Categorical or an Enum.
};

// How a CSV file's rows are found and its columns named.
struct CsvHeading {
  bool has_header = true;
  i64 skip_lines = 0;
  i64 skip_rows = 0;
  i64 skip_rows_after_header = 0;
  // Without a header, the widest of this many rows gives the columns, which are then numbered.
  i64 sampled_rows = 1;
  int first_column_number = 0;
  std::vector<std::string> new_names{};       // If any, they replace a file's own, by position.
  std::vector<std::string> expected_names{};  // If there are none, the first file's are expected.
  std::vector<std::string> required_names{};  // Other options refer to these.
  bool allows_missing_columns = false;
  bool allows_extra_columns = false;
  bool allows_empty_files = false;
};

struct CsvOptions {
  int separator = ',';
  std::optional<int> quote = '"';
  int line_end = '\n';
  std::string comment_prefix{};
  CsvHeading heading{};
  bool truncates_ragged_lines = false;
  bool has_decimal_comma = false;
  bool empty_is_null = true;
  bool replaces_invalid_utf8 = false;
};

struct TextScanRequest {
  std::vector<std::string> paths;
  std::vector<TextColumn> columns;  // May be empty.
  std::optional<CsvOptions> csv{};  // Without these, the files are JSON lines.
  bool ignores_errors = false;
  // The plan takes this slice itself. The scan may stop after it, and leaves it to Polars to say
  // whether a fault outside it counts.
  std::optional<RowSlice> slice{};
  bool numbers_files = false;  // Appends a UInt32 column: the place of the row's file in `paths`.

  [[nodiscard]] std::vector<DataType> types() const {
    std::vector<DataType> types;
    for (const TextColumn& column : columns) types.push_back(column.type);
    if (numbers_files) types.push_back({TypeId::uint32});
    return types;
  }
};

}  // namespace headrace
