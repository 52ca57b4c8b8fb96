// Reads the rows that a scan has claimed into the cache. It waits for no operator, so it runs at
// the rate of the feed whether or not the scan's output is being taken.
#pragma once

#include <vector>

#include "headrace/io/cache/column_cache.hpp"
#include "headrace/operators/query_cache.hpp"
#include "headrace/operators/scan_quota.hpp"

namespace headrace {

// What the two halves of a cached scan share.
struct CachedScan {
  Context& context;
  const ParquetScanRequest& request;
  ScanQuota& quota;
  QueryCache& query;
  QueryCache::Store store;
  ColumnCache::Scan rows;
  Channel& output;
  std::vector<ColumnCache::Claim> claims{};
};

// The catalog of a scan of just these groups and columns.
parquet::Catalog part_of_catalog(const std::vector<GroupSpan>& spans,
                                 const std::vector<std::size_t>& columns);

// Stops when the output is abandoned or memory is short, and then withdraws the other claims.
Task<> fill_claims(CachedScan& scan);

}  // namespace headrace
