// Decodes only the rows of a batch that survive the scan's test and its join filters.
//
// A first pass decodes the key columns, tests them, and counts the survivors in every page. A
// second one decodes the survivors of all columns into buffers of their size, from just the pages
// that have any. The keys are decoded again rather than gathered, so they are never held twice.
#pragma once

#include "headrace/column/column.hpp"
#include "headrace/io/parquet/fetch.hpp"
#include "headrace/io/parquet/filter_policy.hpp"

namespace headrace::parquet {

// The chunk is complete on return, and has no columns if it has no rows.
Task<Chunk> decode_survivors(Context& context, Workspace& workspace, const ScanInputs& inputs,
                             const ParquetScanRequest& request, FetchedBatch& batch,
                             const FilterChoice& choice, FilterOutcome& outcome);

// Whether each data page of a batch of one column has a row that passes.
Task<std::vector<bool>> pages_that_pass(Context& context, Workspace& workspace,
                                        const ScanInputs& inputs, FetchedBatch& batch,
                                        const RowTest& test);

}  // namespace headrace::parquet
