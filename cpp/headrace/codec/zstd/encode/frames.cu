// What lies around the Zstd blocks: a thread starts each frame, and a block moves its Zstd blocks
// together once they are written.
#include "headrace/codec/common/block_copy.hpp"
#include "headrace/codec/zstd/encode/spans.hpp"
#include "headrace/codec/zstd/frame.hpp"

namespace headrace::codec::zstd {
namespace {

// A frame of one segment is its own window. A longer one asks a decoder for just one segment.
HR_DEVICE u8* write_frame_header(u8* to, u32 content_bytes) {
  constexpr u32 single_segment = 0x20;
  constexpr u32 window_descriptor = (16 - 10) << 3;
  static_assert(segment_bytes == 1U << 16);
  u64 fields = 2U << 6 | window_descriptor << 8 | u64{content_bytes} << 16;
  if (content_bytes < 256) {
    fields = single_segment | content_bytes << 8;
  } else if (content_bytes <= segment_bytes) {
    fields = 1U << 6 | single_segment | (content_bytes - 256) << 8;
  }
  u8* after_magic = store_little_endian(to, magic_number, sizeof(magic_number));
  return store_little_endian(after_magic, fields,
                             frame_header_bytes(content_bytes) - sizeof(magic_number));
}

struct StartFrames {
  using Args = EncodeBatch;

  static HR_DEVICE void run(const Args& batch, i64 index) {
    const Chunk chunk = batch.chunks[index];
    Status status =
        chunk.output_bytes < frame_bound(chunk.input_bytes) ? Status::no_room : Status::ok;
    if (is_too_large(chunk)) status = Status::too_large;
    batch.statuses[index] = status;
    batch.sizes[index] = 0;
    if (status != Status::ok) return;
    u8* end = write_frame_header(chunk.output, chunk.input_bytes);
    if (chunk.input_bytes == 0) {
      end = store_little_endian(end, block_header(BlockType::raw, 0, true), block_header_bytes);
    }
    batch.sizes[index] = static_cast<u32>(end - chunk.output);
    const u32 segments = divide_up(chunk.input_bytes, segment_bytes);
    SegmentTask* tasks = batch.tasks + atomic_add(&batch.counters->listed, u64{segments});
    for (u32 i = 0; i < segments; ++i) tasks[i] = {static_cast<u32>(index), i};
  }
};

struct CloseGaps {
  using Args = EncodeBatch;
  using Shared = NoShared;
  static constexpr u32 threads = tuning::writer_threads;

  static HR_DEVICE void run(const Args& batch, Shared&) {
    if (batch.statuses[block_index()] != Status::ok) return;
    const Chunk chunk = batch.chunks[block_index()];
    u8* end = slot_of(chunk, 0);
    for (u32 segment = 0; segment * segment_bytes < chunk.input_bytes; ++segment) {
      const u8* slot = slot_of(chunk, segment);
      const u32 header = Bytes{slot, block_header_bytes}.word_at(0);
      const u32 bytes = block_header_bytes + block_content_bytes(header);
      block_copy(end, slot, bytes);
      end += bytes;
    }
  }
};

}  // namespace

HR_MAP_KERNEL(zstd_start_frames_kernel, StartFrames);
HR_BLOCK_KERNEL(zstd_close_gaps_kernel, CloseGaps);

}  // namespace headrace::codec::zstd
