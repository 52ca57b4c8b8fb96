// Aggregating before a join. Where only one input, the facts, supplies an aggregation's arguments,
// its rows can be aggregated by the join's keys first. The join then pairs partial groups in place
// of rows, and a late aggregation merges them into exactly the same result.
#pragma once

#include <optional>
#include <vector>

#include "headrace/plan/plan.hpp"
#include "headrace/plan/sizes.hpp"

namespace headrace {

struct EarlyAggregation {
  Aggregation early;  // Of the facts.
  Join join;          // Of its result, on the same side, with the other input.
  Aggregation late;
  bool groups_by_join_keys = false;
};

// For an aggregation of a join's result, and facts on side 0 or 1 with columns of these types.
// Nothing unless values, order and errors would all stay the same.
std::optional<EarlyAggregation> aggregate_early(const Aggregation& aggregation, const Join& join,
                                                std::size_t side,
                                                const std::vector<DataType>& fact_types);

// Whether the early step is likely to shrink the facts, and to cost no more than the aggregation
// of the joined rows would.
bool pays(const EarlyAggregation& split, std::size_t side, SizeEstimate facts, SizeEstimate other);

}  // namespace headrace
