// Rules out more of a scan's rows than the footers do: by Bloom filters, dictionaries and page
// indexes. Each costs reads before the scan can start, so it is tried on a sample of the row groups
// first, and on the others only if it paid there.
#pragma once

#include "headrace/io/parquet/catalog.hpp"

namespace headrace::parquet {

// Drops row groups from the catalog, and replaces others by parts of them.
Task<> narrow_catalog(Context& context, FileSet& files, const ParquetScanRequest& request,
                      Catalog& catalog);

// Whether a sample shows that this would leave only a small part of the rows.
Task<bool> narrows_to_little(Context& context, const ParquetScanRequest& request,
                             const Catalog& catalog);

}  // namespace headrace::parquet
