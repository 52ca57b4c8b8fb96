// The columns that tell each row's file and its position, where a scan asks for them.
#pragma once

#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/io/parquet/kernels/completion.hpp"
#include "headrace/io/scan_request.hpp"

namespace headrace::parquet {

inline u64 numbering_width(const ParquetScanRequest& request) {
  return (request.numbers_files ? sizeof(u32) : 0) + (request.numbers_rows ? sizeof(u64) : 0);
}

u64 numbering_reservation(const ParquetScanRequest& request, std::size_t runs, i64 output_rows);

// The runs have `rows` in all, and the columns get the `output_rows` that are wanted.
std::vector<Column> number_rows(Workspace& workspace, const ParquetScanRequest& request,
                                const std::vector<RowRun>& runs, i64 rows, RowSet wanted,
                                i64 output_rows);

}  // namespace headrace::parquet
