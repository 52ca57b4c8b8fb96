// Finds the sorted order of rows that are all on the device.
#pragma once

#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/compute/sort_key.hpp"
#include "headrace/flow/context.hpp"

namespace headrace {

// The u32 row numbers in stable order. The workspace's stream may still be writing them.
Task<Buffer> find_order(Context& context, Workspace& workspace, const Chunk& chunk,
                        const std::vector<SortKey>& keys);

}  // namespace headrace
