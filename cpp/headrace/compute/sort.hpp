// Stable multi-key ordering of a chunk's rows.
#pragma once

#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/compute/primitives.hpp"
#include "headrace/compute/sort_key.hpp"

namespace headrace {

// The u32 row numbers in sorted order: a radix sort on packed keys, or with strings a merge sort.
Buffer sorted_rows(Workspace& workspace, const Chunk& chunk, const std::vector<SortKey>& keys);
std::size_t sort_reservation(i64 rows);

// The rows of `chunk` that sort strictly before the last row of `bound`.
Selection select_before(Workspace& workspace, const Chunk& chunk, const Chunk& bound,
                        const std::vector<SortKey>& keys);

}  // namespace headrace
