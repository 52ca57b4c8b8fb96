#include "headrace/codec/deflate/planning.hpp"

#include "headrace/codec/deflate/kernels.hpp"

namespace headrace::codec::deflate {
namespace {

void take_arrays(ScratchLayout& layout, const BatchShape& shape, PlannedBatch& batch) {
  batch.lists = take_match_lists(layout, shape);
  batch.plans = layout.take<BlockPlan>(max_segments(shape));
}

}  // namespace

std::size_t planning_scratch_bytes(const BatchShape& shape) {
  if (shape.chunks == 0) return 0;
  ScratchLayout layout;
  PlannedBatch batch{};
  take_arrays(layout, shape, batch);
  return layout.bytes();
}

void plan_blocks(Stream& stream, const BatchShape& shape, const CompressOptions& options,
                 void* scratch, PlannedBatch& batch) {
  if (shape.chunks == 0) return;
  ScratchLayout layout(scratch);
  take_arrays(layout, shape, batch);
  const MatchRules rules{.min_length = 4,
                         .max_offset = lesser(max_distance(batch.dialect), segment_bytes - 1),
                         .end_literals = 0,
                         .end_margin = 0};
  find_matches(stream, shape, options, rules, batch.chunks, batch.lists);
  launch(stream, deflate_plan_kernel, static_cast<i64>(max_segments(shape)), batch);
}

}  // namespace headrace::codec::deflate
