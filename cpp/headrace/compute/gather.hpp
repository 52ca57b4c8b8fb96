// Moving rows between columns. Strings move as views, and keep their heaps alive.
#pragma once

#include <vector>

#include "headrace/column/column.hpp"

namespace headrace {

// The rows that the first `count` u32 `indexes` name. Dictionary codes stay codes.
Column gather(Workspace& workspace, const Column& column, const Buffer& indexes, i64 count);
Chunk gather(Workspace& workspace, const Chunk& chunk, const Buffer& indexes, i64 count);

// Copies values of `width` bytes, through the source's dictionary if it has one. Nulls become
// zeros.
void copy_rows(Stream& stream, ColumnView source, std::size_t width, i64 count,
               MutableColumnView target);

// The same values with no dictionary.
Column flatten(Workspace& workspace, const Column& column);

// One flat column from column number `column` of each chunk.
Column concatenate(Workspace& workspace, const std::vector<Chunk>& chunks, std::size_t column);

}  // namespace headrace
