// Row-group pruning. A row group is skipped only where its statistics prove that no row can meet
// the condition; statistics that are missing, ambiguous or inconsistent prove nothing.
#pragma once

#include <span>

#include "headrace/io/parquet/column_type.hpp"
#include "headrace/io/parquet/footer.hpp"
#include "headrace/io/scan_request.hpp"

namespace headrace::parquet {

// `footer` and `types` are for the columns of `schema`, and `group` is one of the footer's.
bool may_match(const PruningCondition& condition, const Schema& schema, const Footer& footer,
               std::span<const ColumnType> types, const RowGroup& group);

}  // namespace headrace::parquet
