// What a plan asks of a file scan.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "headrace/column/type.hpp"

namespace headrace {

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

struct ParquetScanRequest {
  std::vector<std::string> paths;
  Schema schema;  // The columns to read, with the types that Polars gives them. May be empty.
  std::optional<RowSlice> slice{};  // Of the files' rows, before any condition.
  PruningCondition condition{};
  // The plan's filter cannot fail, so the scan may also skip rows that Polars would have tested.
  bool condition_hides_no_error = false;
};

}  // namespace headrace
