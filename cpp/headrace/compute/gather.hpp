// Moving rows between columns. Strings move as views, and keep their heaps alive.
#pragma once

#include <vector>

#include "headrace/column/column.hpp"

namespace headrace {

// The rows that the u32 `indexes` name, as selections: no value moves, and the chunk's buffers stay
// alive. With `has_no_rows`, an index may be `no_row`.
Chunk select_rows(Workspace& workspace, const Chunk& chunk, const Buffer& indexes,
                  bool has_no_rows = false);
std::size_t select_rows_reservation(const Chunk& chunk, i64 rows);

// The same values with no selection, so that the rows left out can be freed. Codes stay codes.
Column materialise(Workspace& workspace, const Column& column);
Chunk materialise(Workspace& workspace, const Chunk& chunk);

// Copies values of `width` bytes, decoded if the source has codes. Nulls become
// zeros.
void copy_rows(Stream& stream, ColumnView source, std::size_t width, i64 count,
               MutableColumnView target);

// The same values with no codes and no selection.
Column flatten(Workspace& workspace, const Column& column);

// Fills in some rows of flat columns, which then keep the part's strings alive.
void copy_into(Stream& stream, const Chunk& part, Chunk& whole, i64 first_row);

}  // namespace headrace
