// The actor that joins two inputs. Unless the plan decides it, the input that turns out to be the
// smaller is the build side.
#pragma once

#include "headrace/operators/join_input.hpp"

namespace headrace {

Task<> join(Context& context, const Join& join, JoinSource left, JoinSource right, Channel& output);

}  // namespace headrace
