// Makes a row of lists from each run of rows with equal keys. Only the run that a chunk's end
// leaves open is held, and that can spill.
#pragma once

#include "headrace/flow/channel.hpp"

namespace headrace {

// The columns are those of the plan's `Collapse`. The input is ordered.
Task<> collapse(Context& context, int key_count, Channel& input, Channel& output);

std::vector<DataType> collapsed_types(std::vector<DataType> types, int key_count);

}  // namespace headrace
