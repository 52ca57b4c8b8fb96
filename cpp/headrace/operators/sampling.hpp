// Samples of stored rows' keys, and the bounds between ranges that follow from them.
#pragma once

#include <vector>

#include "headrace/compute/sort_key.hpp"
#include "headrace/operators/row_store.hpp"

namespace headrace {

// The keys' columns of some rows around each of about so many places, and never more than a chunk.
// There must be rows.
Task<Chunk> sample_keys(Context& context, Workspace& workspace, RowStore& rows,
                        const std::vector<SortKey>& keys, i64 places, i64 rows_per_place);

// The same keys, for a chunk that has only their columns.
std::vector<SortKey> keys_of_sample(std::vector<SortKey> keys);

// Up to `count` of a sample's rows, sorted, which cut it into equal ranges.
Task<Chunk> even_bounds(Context& context, Workspace& workspace, const Chunk& sample,
                        const std::vector<SortKey>& keys, i64 count);

// These few rows, in a buffer of their own.
Task<Chunk> pick_rows(Context& context, Workspace& workspace, const Chunk& chunk,
                      const std::vector<u32>& rows);

}  // namespace headrace
