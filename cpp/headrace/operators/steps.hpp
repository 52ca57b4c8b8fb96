// Steps that several operators share. Each returns with its result complete.
#pragma once

#include <functional>

#include "headrace/column/column.hpp"
#include "headrace/flow/channel.hpp"

namespace headrace {

// The same rows in one buffer of their own, with no dictionaries.
Task<Chunk> compact(Context& context, Workspace& workspace, Chunk chunk);

// For rows that will be held for long: the same rows, keeping none alive that were filtered out.
Task<Chunk> detach(Context& context, Workspace& workspace, Chunk chunk);

// Takes a complete chunk, and says whether more are wanted.
using ChunkSink = std::function<Task<bool>(Chunk)>;
// Numbers chunks as they are sent. Its copies share the count, and calls may overlap.
ChunkSink sink_into(Channel& channel);

// Runs several copies of a loop side by side, so that one's waits overlap another's work.
Task<> run_workers(Context& context, int count, const std::function<Task<>()>& worker);

// How many rows of this many bytes make a chunk.
i64 rows_per_chunk(const Context& context, std::size_t row_bytes);
std::size_t row_bytes_of(const std::vector<DataType>& types);
// Of the heaps that a chunk's strings point into, and of those with its columns made flat.
std::size_t string_bytes(const Chunk& chunk);
std::size_t flat_bytes(const Chunk& chunk);

// Rows that each rank numbers from this on sort in their order across ranks, with gaps between.
u64 first_row_number(const Context& context);

Chunk columns_of(const Chunk& chunk, const std::vector<int>& columns);
// 0, 1 and so on.
std::vector<int> first_columns(std::size_t count);

}  // namespace headrace
