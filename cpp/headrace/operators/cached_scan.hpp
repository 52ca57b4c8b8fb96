// The actor that sends a Parquet scan's rows: from the cache where they are or can be put, in large
// chunks and without a copy, and otherwise straight from the files.
#pragma once

#include "headrace/compute/join_filter.hpp"
#include "headrace/operators/query_cache.hpp"
#include "headrace/operators/scan_quota.hpp"

namespace headrace {

// It promises what `scan_parquet` does.
Task<> scan_through_cache(Context& context, const ParquetScanRequest& request,
                          const ScanFilters& filters, ScanQuota& quota, QueryCache& cache,
                          Channel& output);

}  // namespace headrace
