// How one segment of input is to be written. It becomes one block, or two if it is stored whole.
#pragma once

#include "headrace/codec/common/matches.hpp"
#include "headrace/codec/deflate/framing.hpp"

namespace headrace::codec::deflate {

// A precode symbol, and the number in its extra bits.
struct LengthStep {
  u8 symbol;
  u8 extra;
};

struct BlockPlan {
  BlockType type;
  bool uses_matches;
  u32 bits;  // Of a coded block, with its header.

  // Where the segment goes in a Deflate stream, or null if its chunk has failed.
  u8* output;

  // Of a dynamic block.
  CodeCounts counts;
  u32 step_count;
  LengthStep steps[all_symbols];
  u8 precode_lengths[precode_symbols];

  u8 lengths[all_symbols];
};

inline constexpr u32 stored_header_bytes = 5;

HR_HOST_DEVICE constexpr u64 stored_bytes(u64 content_bytes) {
  const u64 blocks = greater(divide_up<u64>(content_bytes, max_stored_bytes), u64{1});
  return content_bytes + stored_header_bytes * blocks;
}

// In Deflate, an empty stored block follows a coded one, so that the next starts on a byte.
HR_DEVICE u32 coded_bytes(u32 bits, bool is_final) {
  return is_final ? divide_up(bits, 8U) : divide_up(bits + 3, 8U) + 4;
}

// No segment is coded unless that makes it smaller than it is when stored.
HR_HOST_DEVICE constexpr u64 blocks_bound(u64 input_bytes) {
  return input_bytes / segment_bytes * stored_bytes(segment_bytes) +
         stored_bytes(input_bytes % segment_bytes);
}

HR_HOST_DEVICE constexpr u64 stream_bound(u64 input_bytes, Framing framing) {
  return header_bytes(framing) + blocks_bound(input_bytes) + trailer_bytes(framing);
}

struct PlannedBatch {
  const Chunk* chunks;
  u64 count;
  MatchLists lists;
  BlockPlan* plans;  // One for each segment.
  Dialect dialect;
  Framing framing;
  u32* sizes;
  Status* statuses;
};

HR_DEVICE bool is_last_segment(const SegmentSource& source) {
  return source.size == source.rest_of_chunk;
}

}  // namespace headrace::codec::deflate
