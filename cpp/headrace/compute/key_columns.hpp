// Describes a chunk's key columns to the kernels that take any types.
#pragma once

#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/compute/row_comparison.hpp"
#include "headrace/compute/sort_key.hpp"

namespace headrace {

inline KeyColumn key_column(const Column& column) {
  return {.column = column.view(),
          .storage = storage_of(column.type),
          .nullable = column.is_nullable()};
}

inline std::vector<KeyColumn> key_columns(const Chunk& chunk, const std::vector<int>& keys) {
  std::vector<KeyColumn> columns;
  columns.reserve(keys.size());
  for (const int key : keys) columns.push_back(key_column(chunk.columns[key]));
  return columns;
}

inline std::vector<KeyColumn> sort_columns(const Chunk& chunk, const std::vector<SortKey>& keys) {
  std::vector<KeyColumn> columns;
  for (const SortKey& key : keys) {
    KeyColumn& column = columns.emplace_back(key_column(chunk.columns[key.column]));
    column.descending = key.descending;
    column.nulls_last = key.nulls_last;
  }
  return columns;
}

}  // namespace headrace
