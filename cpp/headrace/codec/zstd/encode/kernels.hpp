// The three kernels that write Zstd frames, once the matches are found.
//
// A chunk becomes one frame, and each of its segments one Zstd block that needs nothing from the
// others. A Zstd block is first written where it would lie if all before it were raw.
#pragma once

#include "headrace/codec/common/matches.hpp"
#include "headrace/codec/zstd/frame.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::codec::zstd {

inline constexpr u32 encoder_threads = 256;

// The header takes the shortest form that states the size.
HR_HOST_DEVICE u32 frame_header_bytes(u64 content_bytes) {
  return content_bytes < 256 ? 6 : content_bytes <= segment_bytes ? 7 : 10;
}

HR_HOST_DEVICE u64 frame_bound(u64 content_bytes) {
  const u64 blocks = greater(divide_up(content_bytes, u64{segment_bytes}), u64{1});
  return frame_header_bytes(content_bytes) + content_bytes + blocks * block_header_bytes;
}

HR_DEVICE u8* slot_of(const Chunk& chunk, u32 segment) {
  return chunk.output + frame_header_bytes(chunk.input_bytes) +
         segment * (block_header_bytes + segment_bytes);
}

struct SegmentTask {
  u32 chunk;
  u32 segment;
};

struct TaskCounters {
  u64 listed;
  u64 taken;
};

// A block of the encoding kernel owns so many areas of working memory. One holds a segment's
// matches, its literals, or both its coded sections however badly they turn out.
inline constexpr u32 areas_per_encoder = 3;

HR_HOST_DEVICE u32 area_bytes_for(u32 largest_input) {
  return round_up(2 * lesser(largest_input, segment_bytes) + 1024, 256U);
}

struct EncodeBatch {
  const Chunk* chunks;
  u32* sizes;
  Status* statuses;
  MatchLists lists;
  TaskCounters* counters;  // Start at zero.
  SegmentTask* tasks;
  u8* areas;
  u32 area_bytes;
};

// One index per chunk.
extern const Kernel<EncodeBatch> zstd_start_frames_kernel;
// Any number of blocks.
extern const Kernel<EncodeBatch> zstd_encode_kernel;
// One block per chunk. Chunks of one segment do not need it.
extern const Kernel<EncodeBatch> zstd_close_gaps_kernel;

}  // namespace headrace::codec::zstd
