// The actor that appends running sums, extremes and the like to its ordered input. Between chunks
// it keeps one row.
#pragma once

#include "headrace/compute/window.hpp"
#include "headrace/flow/channel.hpp"

namespace headrace {

// A carry is the keys and then the results of the row before, and has no rows if there is none.
Task<> running(Context& context, const Running& operation, Channel& input, Channel& output,
               Chunk carry = {});

// Appends the results to the chunk, and moves the carry on to its last row.
Task<> scan_on(Context& context, Workspace& workspace, const Running& operation, Chunk& chunk,
               Chunk& carry);

}  // namespace headrace
