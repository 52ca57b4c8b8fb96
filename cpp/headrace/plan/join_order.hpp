// Reorders inner joins that, as written, would make far more rows than any of their inputs has.
//
// Other orders are left alone: a join picks its build side as it runs, and its filters shrink the
// joins below it, so a selective join is as good late as early.
#pragma once

#include <optional>

#include "headrace/plan/plan.hpp"

namespace headrace {

// `types` are those of each node's columns. Nothing if there is no better order. The replaced nodes
// stay in the plan, without readers.
std::optional<Plan> reorder_joins(const Plan& plan,
                                  const std::vector<std::vector<DataType>>& types);

}  // namespace headrace
