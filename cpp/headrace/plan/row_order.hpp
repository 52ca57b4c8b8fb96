// What readers need of a node's rows, and the sorting that this spares. A window sorts its rows
// back into their first order without knowing who reads them.
#pragma once

#include <optional>
#include <vector>

#include "headrace/plan/plan.hpp"

namespace headrace {

// For each node, whether any of its readers needs its rows in order.
std::vector<bool> ordered_nodes(const Plan& plan);

// For each node, whether a group-by or a sort waits for all of its rows.
std::vector<bool> wholly_read_nodes(const Plan& plan);

// Both take the types of each node's columns, and give nothing if they would change nothing.
std::optional<Plan> without_needless_sorts(const Plan& plan,
                                           const std::vector<std::vector<DataType>>& types);
std::optional<Plan> filter_before_sorts(const Plan& plan,
                                        const std::vector<std::vector<DataType>>& types);

}  // namespace headrace
