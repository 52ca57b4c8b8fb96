// The actor for fused filters and projections.
#pragma once

#include "headrace/compute/program.hpp"
#include "headrace/flow/channel.hpp"

namespace headrace {

Task<> transform(Context& context, const Program& program, Channel& input, Channel& output);

}  // namespace headrace
