// Where a join's filters may go: from an input's key, down as far as they may, which is mostly
// to the scans that its values come from.
//
// A filter drops some or all of the rows whose key the join would drop anyway. So it may pass any
// operator where losing such rows changes only other rows with that key, and hides no error.
#pragma once

#include <cstddef>
#include <vector>

#include "headrace/plan/plan.hpp"

namespace headrace {

struct FilterRoute {
  int key;  // Among the join's keys.
  // It ends at this column of this input of this node.
  int reader;
  int input;
  int column;
  bool is_direct;  // No work is done on the rows between there and the join.

  bool operator==(const FilterRoute&) const = default;
};

// For input 0 or 1 of the join at `node`, should that become the probe side. `readers` is what
// `count_readers` gives.
std::vector<FilterRoute> filter_routes(const Plan& plan, const std::vector<std::size_t>& readers,
                                       int node, int input);

}  // namespace headrace
