// The three kernels that decode Zstd, and what they pass on through scratch memory.
//
// Only entropy coding is serial, and only within a Zstd block, so the second kernel does as little
// as it can for all blocks at once. It leaves Huffman literals packed at the end of the chunk's own
// output, where the writer never overtakes them, and three bytes of scratch for each sequence,
// which yields at least three bytes of output. The scratch of a large batch is a little less than
// that worst case, and chunks that find it full have it to themselves in a second round.
#pragma once

#include "headrace/codec/chunk.hpp"
#include "headrace/codec/tuning.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::codec::zstd {

inline constexpr u32 min_match_bytes = 3;

// A chunk may use one segment for this much output, and `spare_segments` more.
inline constexpr u32 output_bytes_per_segment = 8192;
inline constexpr u32 spare_segments = 2;

// A place in a chunk between two Zstd blocks.
struct Cursor {
  u32 position;
  bool in_frame;
  bool has_checksum;
};

// Consecutive entropy-coded blocks of a chunk: one, unless the chunk has very many.
struct Segment {
  u64 first_sequence;
  u32 chunk;
  u32 blocks;
  Cursor cursor;
  u32 literals_at;  // In the output.
  // Where the input last described each table, for blocks that reuse one; 0 if it has not.
  u32 huffman_tree_at;
  u32 sequence_modes_at[3];
};

struct ChunkPlan {
  u64 first_sequence;
  u32 literals_at;
  u32 round;
};

inline constexpr u32 max_rounds = 2;

struct Counters {
  u64 segments;
  u64 sequences;
};

struct Batch {
  const Chunk* chunks;
  Status* statuses;
  Counters* counters;  // For each round. They start at zero.
  ChunkPlan* plans;
  Segment* segments;  // The first round's from the front, the second's from the back.
  // The low 16 and the high 8 bits of each sequence's record.
  u16* records_low;
  u8* records_high;
  u64 segment_capacity;
  u64 record_capacity;
  u32 round;
};

struct MeasureBatch {
  const Chunk* chunks;
  u32* sizes;
  Status* statuses;
  u64 count;
};

// One index per chunk.
extern const Kernel<Batch> zstd_plan_kernel;
// Two blocks for every `segments_per_warp` segments that the batch may have.
extern const Kernel<Batch> zstd_entropy_kernel;
// One block per chunk.
extern const Kernel<Batch> zstd_write_kernel;

// One block for every `segments_per_warp` chunks.
extern const Kernel<MeasureBatch> zstd_measure_kernel;

}  // namespace headrace::codec::zstd
