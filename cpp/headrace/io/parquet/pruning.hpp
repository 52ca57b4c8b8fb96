// Row-group pruning. A row group is skipped only where its statistics prove that no row can meet
// the condition; statistics that are missing, ambiguous or inconsistent prove nothing.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "headrace/compute/join_filter.hpp"
#include "headrace/io/parquet/column_type.hpp"
#include "headrace/io/parquet/footer.hpp"
#include "headrace/io/scan_request.hpp"

namespace headrace::parquet {

// In the plain encoding, and in an order that is known to be right.
struct ByteBounds {
  std::string_view min;
  std::string_view max;
};

// What statistics say of a column chunk or a page.
struct ValueSummary {
  i64 rows = 0;
  std::optional<i64> null_count{};
  std::optional<i64> nan_count{};
  std::optional<ByteBounds> bounds{};
};

inline bool is_connective(const PruningCondition& condition) {
  return condition.test == PruningCondition::Test::all_of ||
         condition.test == PruningCondition::Test::any_of;
}

// Whether the condition may hold, given which of its tests of single columns may.
template <class TestMayHold>
bool may_hold(const PruningCondition& condition, const TestMayHold& test_may_hold) {
  if (!is_connective(condition)) return test_may_hold(condition);
  const bool is_all = condition.test == PruningCondition::Test::all_of;
  for (const PruningCondition& child : condition.children) {
    if (may_hold(child, test_may_hold) != is_all) return !is_all;
  }
  return is_all;
}

// For a test of a single column.
bool may_match(const PruningCondition& condition, const DataType& type, const ColumnType& stored,
               const ValueSummary& values);

// `footer` and `types` are for the columns of `schema`, and `group` is one of the footer's.
bool may_match(const PruningCondition& condition, const Schema& schema, const Footer& footer,
               std::span<const ColumnType> types, const RowGroup& group);

// The range of a column's values as it stores them, if they are integers or all null.
std::optional<ValueRange> value_range(std::size_t column, const DataType& type,
                                      const Footer& footer, const ColumnType& stored,
                                      const RowGroup& group);

// Nothing if the bounds are malformed, or would wrap when they are read.
std::optional<ValueRange> integer_range(const ValueFormat& format, const ByteBounds& bounds);

// Forgets a chunk's indexes unless its statistics can vouch for them. Its `range` must be set.
void vet_indexes(std::size_t column, const Footer& footer, const ColumnType& stored,
                 RowGroup& group);

bool may_pass(const JoinFilter& filter, const ColumnChunk& chunk);

}  // namespace headrace::parquet
