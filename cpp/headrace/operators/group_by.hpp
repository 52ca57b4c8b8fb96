// The actor that aggregates its whole input, with the filters and projections before it fused in.
#pragma once

#include "headrace/compute/aggregation.hpp"
#include "headrace/flow/channel.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {

// Groups come in no particular order. To maintain order, a last column numbers each one's first
// row.
//
// A table that fills its allowance is emptied into hash partitions, which are merged one at a time
// at the end, and split again if they too are too large.
Task<> group_by(Context& context, const Aggregation& aggregation, Channel& input, Channel& output);

// Gives partial groups for `merge_of` instead, whenever the table is full and at the end. Without
// rows there are none, also without keys.
Task<> group_partially(Context& context, const Aggregation& aggregation, Channel& input,
                       const ChunkSink& sink);

}  // namespace headrace
