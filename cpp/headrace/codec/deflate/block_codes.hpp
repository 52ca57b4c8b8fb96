// The codes of a planned block, as a warp writes them.
#pragma once

#include "headrace/codec/deflate/block_plan.hpp"
#include "headrace/codec/deflate/canonical_code.hpp"
#include "headrace/codec/deflate/token_stream.hpp"

namespace headrace::codec::deflate {

struct Field {
  u32 bits;
  u32 count;
};

HR_DEVICE Field in_first_lane(const Field& field) { return lane_index() == 0 ? field : Field{}; }

HR_DEVICE Field block_opening(BlockType type, bool is_final) {
  return {static_cast<u32>(type) << 1 | u32{is_final}, 3};
}

HR_DEVICE TokenStream planned_tokens(const PlannedBatch& batch, u64 segment, Dialect dialect) {
  SegmentMatches matches = batch.lists.segments[segment];
  if (!batch.plans[segment].uses_matches) matches.count = 0;
  return {batch.lists.sources[segment], matches, dialect};
}

// Lives in shared memory.
class BlockCodes {
 public:
  // Writes the header of a coded block and takes on its codes. `writer.put` takes a field from each
  // lane: Deflate joins them in lane order, and GDeflate adds each to its lane's sub-stream.
  template <class Writer>
  HR_DEVICE void open(const BlockPlan& plan, bool is_final, Writer& writer) {
    const u32 lane = lane_index();
    writer.put(in_first_lane(block_opening(plan.type, is_final)));
    if (plan.type == BlockType::dynamic) {
      assign(plan.precode_lengths, 0, precode_symbols);
      writer.put(in_first_lane({plan.counts.pack(), CodeCounts::bits}));
      writer.put(lane < plan.counts.precodes ? Field{plan.precode_lengths[precode_order[lane]], 3}
                                             : Field{});
      for (u32 row = 0; row < plan.step_count; row += warp_lanes) {
        writer.put(row + lane < plan.step_count ? step_field(plan.steps[row + lane]) : Field{});
      }
    }
    assign(plan.lengths, 0, literal_symbols);
    assign(plan.lengths, literal_symbols, distance_symbols);
  }

  [[nodiscard]] HR_DEVICE Field field(const Coded& coded) const {
    const u32 code = codes_[coded.symbol];
    const u32 length = code >> 16;
    return {low_bits(code, 16) | coded.extra << length, length + coded.extra_bits};
  }

 private:
  HR_DEVICE void assign(const u8* lengths, u32 first, u32 symbols) {
    canonical_.build(lengths + first, symbols, [&](u32 symbol, u32 length, u32 rank) {
      codes_[first + symbol] = length << 16 | canonical_.bits_of(length, rank);
    });
  }

  [[nodiscard]] HR_DEVICE Field step_field(const LengthStep& step) const {
    return field({step.symbol, step.extra, repeat_range(step.symbol).extra_bits});
  }

  u32 codes_[all_symbols];
  CanonicalCode canonical_;
};

}  // namespace headrace::codec::deflate
