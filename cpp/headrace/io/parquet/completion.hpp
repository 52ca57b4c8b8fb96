// Turns the decoded columns of a batch's layout into the scan's: it assembles, casts, fills in what
// the files lack, and numbers the rows. It waits for the device once, and again for nested columns.
#pragma once

#include "headrace/io/parquet/pass.hpp"

namespace headrace::parquet {

// `decoded` is what the pass made of the batch. The result is complete on return.
Task<Chunk> complete_batch(Context& context, Workspace& workspace, const ScanInputs& inputs,
                           const ParquetScanRequest& request, const FetchedBatch& batch,
                           const Pass& pass, Chunk decoded);

}  // namespace headrace::parquet
