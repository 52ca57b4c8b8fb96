// The actor that passes on each of its inputs in turn.
#pragma once

#include <functional>
#include <vector>

#include "headrace/flow/channel.hpp"

namespace headrace {

// Starts an input's actors, and returns the channel that they fill.
using StartInput = std::function<Channel&()>;

// An input starts when its turn comes, so that many inputs need no more memory than one.
Task<> concat(std::vector<StartInput> inputs, Channel& output);

}  // namespace headrace
