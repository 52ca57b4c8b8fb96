// Decides how a file's columns are read, given the types that Polars expects.
//
// A file may state a column's type twice, in Parquet's schema and in Arrow's. Where the two differ,
// which one counts depends on Polars' version, so the expected type picks between them, and all
// files of a scan must agree on both.
#pragma once

#include <optional>
#include <vector>

#include "headrace/column/type.hpp"
#include "headrace/io/parquet/arrow_schema.hpp"
#include "headrace/io/parquet/footer.hpp"
#include "headrace/io/parquet/value_format.hpp"

namespace headrace::parquet {

struct ColumnType {
  ValueFormat format;
  PhysicalType physical = PhysicalType::boolean;
  bool optional = false;
  DataType in_parquet;
  DataType in_arrow;
  u64 categories = 0;  // As in ArrowField.
};

// `footer` was read for the columns of `schema`. A column that cannot be read as its type there is
// unsupported.
std::vector<ColumnType> resolve_types(const Footer& footer, const Schema& schema);

}  // namespace headrace::parquet
