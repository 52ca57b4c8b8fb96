// What a plan asks of a file scan.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "headrace/column/type.hpp"

namespace headrace {

class RemoteFiles;

// A condition that every wanted row meets. A scan may skip rows that statistics prove to fail it,
// and the plan still filters the rest. Comparisons are Polars': NaN is equal to itself and greater
// than every number, and a null fails them all.
struct PruningCondition {
  enum class Test : std::uint8_t {
    all_of,
    any_of,
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    is_null,
    is_not_null,
  };
  Test test = Test::all_of;
  int column = 0;  // In the scan's schema.
  // A value of the column's type: its bytes for String and Binary, 16 little-endian bytes for a
  // Decimal, and the little-endian storage for the rest.
  std::string value{};
  std::vector<PruningCondition> children{};
};

// Polars' slice: a negative offset counts from the end, and both ends are clamped to the input.
struct RowSlice {
  i64 offset = 0;
  i64 length = 0;
};

// A way in which a file can differ from a scan's schema, and which Polars' options can allow.
enum class Difference : std::uint8_t {
  missing_column,
  extra_column,
  missing_field,
  extra_field,
  integer_upcast,
  integer_to_float,
  float_upcast,
  float_downcast,
  nanoseconds_downcast,
  microseconds_downcast,
  microseconds_upcast,
  milliseconds_upcast,
  time_zone,
};

struct SchemaRules {
  // Where Polars has the schema from. A file that it has pruned is not among the scan's.
  enum class Source : std::uint8_t { first_file, any_file, user };
  Source source = Source::first_file;
  bool are_known = false;  // Otherwise Polars must judge every difference.
  std::vector<Difference> allowed{};
  // Names that are not extra, besides the first file's if the schema is not the user's.
  std::vector<std::string> columns{};
};

struct ParquetScanRequest {
  std::vector<std::string> paths;
  Schema schema;  // The columns to read, with the types that Polars gives them. May be empty.
  std::optional<RowSlice> slice{};  // Of the files' rows, before any condition.
  PruningCondition condition{};
  // The plan's filter cannot fail, so the scan may also skip rows that Polars would have tested.
  bool condition_hides_no_error = false;
  SchemaRules rules{};
  // Each appends a column: the UInt32 place of a row's file in `paths`, and the UInt64 place of the
  // row among all the files' rows.
  bool numbers_files = false;
  bool numbers_rows = false;
  // Has those of the paths that are not local. It is not serialised: each rank attaches its own.
  std::shared_ptr<RemoteFiles> remote{};
};

}  // namespace headrace
