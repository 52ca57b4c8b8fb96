#include "headrace/codec/common/matches.hpp"

#include "headrace/codec/common/match_kernels.hpp"

namespace headrace::codec {

u64 max_segments(const BatchShape& shape) {
  const u64 per_chunk = greater(divide_up<u64>(shape.largest_input, segment_bytes), u64{1});
  return lesser(shape.chunks * per_chunk, shape.chunks + shape.input_bytes / segment_bytes);
}

MatchLists take_match_lists(ScratchLayout& scratch, const BatchShape& shape) {
  return {scratch.take<u64>(shape.chunks + 1), scratch.take<SegmentMatches>(max_segments(shape)),
          scratch.take<Match>(shape.input_bytes / hashed_bytes),
          scratch.take<SegmentSource>(max_segments(shape))};
}

void find_matches(Stream& stream, const BatchShape& shape, const CompressOptions& options,
                  const MatchRules& rules, const Chunk* chunks, const MatchLists& lists) {
  expect(rules.min_length >= hashed_bytes, "a match is at least four bytes long");
  if (shape.chunks == 0) return;
  // What repeats at a narrower width also repeats at the widest.
  const u32 stride = options.element_bytes == 4 ? 4 : 8;
  const MatchSearch search{chunks, shape.chunks, lists, rules, stride};
  const auto segments = static_cast<i64>(max_segments(shape));
  launch(stream, plan_segments_kernel, 1, search);
  launch(stream, link_positions_kernel, segments, search);
  launch(stream, choose_matches_kernel, segments, search);
}

}  // namespace headrace::codec
