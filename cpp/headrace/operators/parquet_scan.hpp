// The actor that streams Parquet files into chunks.
#pragma once

#include "headrace/compute/join_filter.hpp"
#include "headrace/flow/channel.hpp"
#include "headrace/flow/context.hpp"
#include "headrace/flow/task.hpp"
#include "headrace/io/parquet/catalog.hpp"
#include "headrace/io/scan_request.hpp"
#include "headrace/operators/scan_quota.hpp"

namespace headrace {

// Sends this rank's contiguous share of the rows. Whatever it cannot read exactly as Polars would
// is an `unsupported` Error, thrown before the first chunk where the footers show it.
// It may leave out any row that one of the filters rejects, and never waits for a filter.
// Given a catalog, it sends those rows instead.
Task<> scan_parquet(Context& context, const ParquetScanRequest& request, const ScanFilters& filters,
                    ScanQuota& quota, Channel& output,
                    std::optional<parquet::Catalog> catalog = std::nullopt);

}  // namespace headrace
