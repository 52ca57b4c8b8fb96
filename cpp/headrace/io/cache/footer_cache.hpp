// What has been learnt from footers, by the versions of their files: each parsed footer, for a scan
// of the same columns, and each catalog, for a scan that is the same throughout.
#pragma once

#include <memory>
#include <vector>

#include "headrace/io/cache/recent_values.hpp"
#include "headrace/io/cache/tuning.hpp"
#include "headrace/io/parquet/catalog.hpp"

namespace headrace::parquet {

// A footer whose wanted columns are known to be readable.
struct CheckedFooter {
  Footer footer;
  std::vector<ColumnType> types;
};

struct FooterCache {
  RecentValues<CheckedFooter> footers{cache_tuning::footer_bytes};
  RecentValues<Catalog> catalogs{cache_tuning::catalog_bytes};
};

// Host memory, roughly.
std::size_t bytes_of(const CheckedFooter& checked);

// `read_catalog`, which takes only a look at each file's version if the scan has been seen before.
Task<std::shared_ptr<const Catalog>> find_catalog(Context& context,
                                                  const ParquetScanRequest& request,
                                                  FooterMemory memory);

}  // namespace headrace::parquet
