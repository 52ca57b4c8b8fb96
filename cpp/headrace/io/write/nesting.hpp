// Takes a nested column apart into flat ones, a level at a time.
#pragma once

#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/flow/context.hpp"
#include "headrace/io/write/kernels/items.hpp"

namespace headrace::writing {

struct ItemCounts {
  Buffer starts;  // A u64 for each list, and one for the end.
  i64 total = 0;
};

// A null or a shorter list counts as `least` items, which are null.
Task<ItemCounts> count_items(Context& context, Workspace& workspace, const Column& lists,
                             u32 least);

// Queues the picking of the elements or, with counts that have no starts, of a struct's field.
// `args` has the levels to read and write, if any. A Decimal comes out 16 bytes wide.
Column pick_items(Workspace& workspace, const Column& parents, const ItemCounts& counts, u32 field,
                  PickItems args = {});
std::size_t pick_reservation(const Column& parents, u32 field, i64 items);

// A plain column with Parquet's levels, for a schema in which everything is optional.
struct LevelledColumn {
  Column column;         // A row for each slot.
  Buffer definitions{};  // Empty if they are all 1.
  Buffer repetitions{};  // Empty outside lists, and so is the next.
  Buffer row_starts{};   // The first slot of each row, and the end, as u64.
  u8 max_definition = 1;
  u8 max_repetition = 0;
};

// Depth first. The chunk must outlive the workspace's work on them.
Task<std::vector<LevelledColumn>> shred(Context& context, Workspace& workspace, const Chunk& chunk);

}  // namespace headrace::writing
