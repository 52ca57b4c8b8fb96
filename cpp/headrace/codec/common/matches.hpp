// The front end of every LZ77 compressor. It cuts each chunk into segments and lists the matches of
// each; a format's own kernel then writes them out. Bytes that no match covers are literals.
#pragma once

#include "headrace/codec/batch.hpp"
#include "headrace/codec/common/scratch_layout.hpp"
#include "headrace/device/device.hpp"

namespace headrace::codec {

// A match and its source lie in one segment. A chunk's last segment may be shorter.
inline constexpr u32 segment_bytes = 65536;

struct alignas(8) Match {
  u16 start;  // From the start of the segment.
  u16 length;
  u32 offset;
};

struct MatchRules {
  u32 min_length;  // At least 4.
  u32 max_offset;
  u32 end_literals;  // No match covers any of the chunk's last so many bytes,
  u32 end_margin;    // and none starts in its last so many.
  // Whether the format spends fewer bits on near and repeated offsets, as entropy coders do.
  bool prices_offsets = true;
};

// In order, and without overlap.
struct SegmentMatches {
  const Match* matches;
  u32 count;
};

struct SegmentSource {
  const u8* bytes;
  u32 size;
  u32 rest_of_chunk;  // From the start of the segment.
};

struct MatchLists {
  [[nodiscard]] HR_DEVICE SegmentMatches of(u32 chunk, u32 segment) const {
    return segments[first_segments[chunk] + segment];
  }

  u64* first_segments;  // Ascending, and followed by the number of all segments.
  SegmentMatches* segments;
  Match* matches;
  SegmentSource* sources;
};

// No batch of this shape has more segments.
u64 max_segments(const BatchShape& shape);

MatchLists take_match_lists(ScratchLayout& scratch, const BatchShape& shape);

// A chunk that is over the size limit is not read, and has no lists. An empty one has one.
void find_matches(Stream& stream, const BatchShape& shape, const CompressOptions& options,
                  const MatchRules& rules, const Chunk* chunks, const MatchLists& lists);

}  // namespace headrace::codec
