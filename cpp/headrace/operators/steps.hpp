// Steps that several operators share. Each returns with its result complete.
#pragma once

#include <functional>

#include "headrace/column/column.hpp"
#include "headrace/flow/context.hpp"

namespace headrace {

// The same rows in one buffer of their own, with no dictionaries.
Task<Chunk> compact(Context& context, Workspace& workspace, Chunk chunk);

// For rows that will be held for long: the same rows, keeping none alive that were filtered out.
Task<Chunk> detach(Context& context, Workspace& workspace, Chunk chunk);

// One flat column from column number `column` of each chunk. The chunks lose that column, so that
// merging a column at a time never holds all the rows twice.
Task<Column> merge_column(Context& context, Workspace& workspace, std::vector<Chunk>& chunks,
                          std::size_t column);

// Runs several copies of a loop side by side, so that one's waits overlap another's work.
Task<> run_workers(Context& context, int count, const std::function<Task<>()>& worker);

// How many rows of this many bytes make a chunk.
i64 rows_per_chunk(const Context& context, std::size_t row_bytes);
std::size_t row_bytes_of(const std::vector<DataType>& types);

}  // namespace headrace
