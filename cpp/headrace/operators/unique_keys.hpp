// A join's check that an input's keys do not repeat, for an input of any size.
#pragma once

#include "headrace/operators/join_pass.hpp"

namespace headrace {

// Collects the rest of the input, and throws its `if_keys_repeat` if they do. The rows stay stored.
Task<> check_unique_keys(const JoinWork& work, Workspace& workspace, std::size_t side,
                         JoinInput& input);

}  // namespace headrace
