// How each node of a rewritten plan runs on several ranks.
#pragma once

#include <cstddef>
#include <optional>

#include "headrace/plan/plan.hpp"

namespace headrace {

// Whether the ranks' results, one after another, are the whole result. An operator of which nothing
// is known gets all its rows on the first rank, and is right there.
bool works_rank_by_rank(const Operation& operation);

// The same for a node of this plan, where `is_ordered` says whether anything needs its order.
bool needs_other_ranks(const Plan& plan, std::size_t node, bool is_ordered);

// For a sort that is collapsed, how many of its first keys may decide a row's rank without cutting
// a run in two.
std::optional<std::size_t> run_keys_of_sort(const Plan& plan, std::size_t node);

// The scan of which this node has all rows, on the same ranks, if there is one that skips none.
const Operation* whole_scan_below(const Plan& plan, std::size_t node);

}  // namespace headrace
