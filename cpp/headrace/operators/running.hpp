// The actor that appends running sums, extremes and the like to its ordered input. Between chunks
// it keeps one row.
#pragma once

#include "headrace/compute/window.hpp"
#include "headrace/flow/channel.hpp"

namespace headrace {

Task<> running(Context& context, const Running& operation, Channel& input, Channel& output);

}  // namespace headrace
