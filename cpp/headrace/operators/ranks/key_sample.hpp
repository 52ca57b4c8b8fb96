// A sample of the keys that all ranks hold, which is the same on each of them.
#pragma once

#include <vector>

#include "headrace/compute/sort_key.hpp"
#include "headrace/operators/ranks/peers.hpp"
#include "headrace/operators/row_store.hpp"

namespace headrace {

// A collective. Each rank gives in proportion to its part of the `total` rows, which is not zero.
Task<Chunk> sample_all_ranks(Peers& peers, Workspace& workspace, RowStore& rows, i64 total,
                             const std::vector<SortKey>& keys, i64 places_per_rank);

// A collective. The keys that would overload the rank that their hash selects, sorted.
Task<Chunk> find_heavy_keys(Peers& peers, Workspace& workspace, RowStore& rows, i64 total,
                            const std::vector<SortKey>& keys);

}  // namespace headrace
