// Aggregations of the same rows at several levels, as in SQL's ROLLUP. One whose keys and
// aggregates are among another's merges that one's groups, and does not read the rows again.
#pragma once

#include <optional>
#include <vector>

#include "headrace/plan/plan.hpp"

namespace headrace {

// `types` are those of each node's columns. Nothing if there are no such aggregations.
std::optional<Plan> roll_up(const Plan& plan, const std::vector<std::vector<DataType>>& types);

}  // namespace headrace
