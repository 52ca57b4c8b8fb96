// Guesses at how many rows a plan's nodes give. They decide only what is tried first, never a
// result, and a join corrects a wrong one as it sees the rows.
#pragma once

#include <array>
#include <vector>

#include "headrace/column/arrow_import.hpp"
#include "headrace/plan/plan.hpp"

namespace headrace {

struct SizeEstimate {
  double source = 0;  // The rows of the largest table that it comes from, which are known.
  double share = 1;   // The part of those that is left, which is a guess.

  [[nodiscard]] double rows() const { return source * share; }
};

// For each node of a well formed plan. Without joins, no file is looked at.
std::vector<SizeEstimate> estimate_sizes(const Plan& plan, const std::vector<HostFrame>& frames);

// For each input of a join, how many rows it collects while the other waits. One of them is zero.
std::array<i64, 2> head_starts(const Join& join, SizeEstimate left, SizeEstimate right);

}  // namespace headrace
