// Finds the rows of a row group whose pages may meet a condition, by the columns' `ColumnIndex`.
// The pages' rows come from their own headers, and an index that disagrees with those, with itself
// or with its chunk's statistics proves nothing.
#pragma once

#include <span>
#include <vector>

#include "headrace/io/parquet/catalog.hpp"

namespace headrace::parquet {

struct RowRange {
  i64 begin = 0;
  i64 end = 0;
};

// Whether the chunks have indexes that could disprove the condition.
bool has_page_index_for(const PruningCondition& condition, std::span<const ColumnChunk> chunks);

// In order, not empty, not adjacent, and within the group's wanted rows.
std::vector<RowRange> rows_of_matching_pages(const PruningCondition& condition, FileSet& files,
                                             const Schema& schema,
                                             std::span<const ColumnType> types,
                                             const GroupRows& group);

}  // namespace headrace::parquet
