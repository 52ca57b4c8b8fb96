// The steps of compression that Deflate and GDeflate share: finding matches and planning blocks.
#pragma once

#include "headrace/codec/deflate/block_plan.hpp"

namespace headrace::codec::deflate {

std::size_t planning_scratch_bytes(const BatchShape& shape);

// Queues both steps, and fills in the batch's lists and plans, which lie in `scratch`.
void plan_blocks(Stream& stream, const BatchShape& shape, const CompressOptions& options,
                 void* scratch, PlannedBatch& batch);

}  // namespace headrace::codec::deflate
