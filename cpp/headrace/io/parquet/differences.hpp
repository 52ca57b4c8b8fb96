// How a file's types can differ from the scan's, and whether Polars' options let them.
// Polars is the judge wherever its verdict is in doubt: such a file is unsupported.
#pragma once

#include <span>
#include <string>

#include "headrace/io/parquet/column_type.hpp"

namespace headrace::parquet {

// Notes the options that it takes to read `found` as `expected`, or fails if there are none.
void allow_cast(const DataType& found, const DataType& expected, TypeFindings& findings);
// A `schema` Error, which `about_types` must still make a sentence of.
[[noreturn]] void mismatch(std::string_view found, const DataType& expected);
// Messages start with the words that users of Polars know them by, and may match.
std::string about_types(std::string_view column, std::string_view reason);

// What is compared between files.
struct ComparedColumns {
  std::string names;  // Of all its columns, each after its size.
  std::vector<ColumnType> types;

  ComparedColumns() = default;
  ComparedColumns(const FileSchema& schema, std::vector<ColumnType> wanted);
};

// Whether Polars is sure to raise an error for a file that breaks the scan's rules.
bool is_verdict_sure(const ParquetScanRequest& request, std::size_t file);

void check_differences(const ParquetScanRequest& request, std::size_t file, const std::string& path,
                       const ComparedColumns& columns, const ComparedColumns& first);

}  // namespace headrace::parquet
