// Row-group pruning. A row group is skipped only where its statistics prove that no row can meet
// the condition; statistics that are missing, ambiguous or inconsistent prove nothing.
#pragma once

#include <optional>
#include <span>

#include "headrace/compute/join_filter.hpp"
#include "headrace/io/parquet/column_type.hpp"
#include "headrace/io/parquet/footer.hpp"
#include "headrace/io/scan_request.hpp"

namespace headrace::parquet {

// `footer` and `types` are for the columns of `schema`, and `group` is one of the footer's.
bool may_match(const PruningCondition& condition, const Schema& schema, const Footer& footer,
               std::span<const ColumnType> types, const RowGroup& group);

// The range of a column's values as it stores them, if they are integers or all null.
std::optional<ValueRange> value_range(std::size_t column, const DataType& type,
                                      const Footer& footer, const ColumnType& stored,
                                      const RowGroup& group);

bool may_pass(const JoinFilter& filter, const ColumnChunk& chunk);

}  // namespace headrace::parquet
