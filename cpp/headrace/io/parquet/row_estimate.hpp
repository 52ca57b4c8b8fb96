// Roughly how many rows a scan has, in microseconds: before its footers are parsed, and from a few
// of its files.
#pragma once

#include "headrace/io/scan_request.hpp"

namespace headrace::parquet {

// Never fails. A file that does not say is judged by its size, and one that cannot be read counts
// as empty; the scan reports what is wrong with it.
double estimate_rows(const ParquetScanRequest& request);

}  // namespace headrace::parquet
