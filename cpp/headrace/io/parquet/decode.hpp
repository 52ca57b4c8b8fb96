// Decompresses and decodes all the pages of a batch together.
// It waits for the device once, at the end, and once more if there are DELTA_BYTE_ARRAY pages.
#pragma once

#include "headrace/column/column.hpp"
#include "headrace/io/parquet/fetch.hpp"

namespace headrace::parquet {

// The chunk is complete on return.
Task<Chunk> decode_batch(Context& context, Workspace& workspace, const ScanInputs& inputs,
                         FetchedBatch batch);

}  // namespace headrace::parquet
