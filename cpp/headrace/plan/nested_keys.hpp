// Operators compare a nested value as its bytes. Those do not sort as it does, and tell -0.0 from
// 0.0, so where that matters a sort, join or group-by is given the value's sort key instead.
#pragma once

#include <optional>
#include <vector>

#include "headrace/plan/plan.hpp"

namespace headrace {

// `types` has those of each node's columns. Gives nothing if none is nested.
std::optional<Plan> with_nested_keys(const Plan& plan,
                                     const std::vector<std::vector<DataType>>& types);

}  // namespace headrace
