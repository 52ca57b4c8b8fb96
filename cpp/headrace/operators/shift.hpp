// The actor that appends shifted copies of columns to its ordered input. It holds about as many
// rows as the offset, free to spill, and chunks leave with the heights that they came with.
#pragma once

#include "headrace/compute/window.hpp"
#include "headrace/flow/channel.hpp"

namespace headrace {

Task<> shift(Context& context, const Shift& operation, Channel& input, Channel& output);

}  // namespace headrace
