// A `Running` operation on one chunk, which goes on from the row before that chunk.
#pragma once

#include "headrace/column/column.hpp"
#include "headrace/compute/window.hpp"

namespace headrace {

// The results for a chunk that has rows. `carry` is the keys and then the results of the row before
// it, and has no rows at the start of a stream. The results keep the carry's strings alive.
Chunk running_scan(Workspace& workspace, const Running& running, const Chunk& chunk,
                   const Chunk& carry);
std::size_t running_scan_reservation(const Running& running, const Chunk& chunk);

}  // namespace headrace
