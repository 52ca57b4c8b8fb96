// A thread walks the headers of one chunk twice: to check and count its blocks, and then to list
// them as segments that the entropy kernel can start on independently.
#include "headrace/codec/zstd/frame.hpp"

namespace headrace::codec::zstd {
namespace {

struct Census {
  u32 coded_blocks;
  u32 sequences;
  u32 staged_literals;
};

HR_DEVICE Status take_census(const Chunk& chunk, Census& census) {
  if (is_too_large(chunk)) return Status::too_large;
  const Bytes input = input_of(chunk);
  Segment walk{};
  u32 least_output = 0;
  while (true) {
    Block block;
    const Status status = read_block(input, walk.cursor, block);
    if (status != Status::ok || block.type == BlockType::end_of_input) return status;
    if (!note_tables(input, block, walk)) return Status::corrupt;
    // This check is what bounds the chunk's use of scratch.
    least_output += block.literals.count + min_match_bytes * block.sequences;
    if (least_output > chunk.output_bytes) return Status::wrong_size;
    census.coded_blocks += block.is_entropy_coded() ? 1 : 0;
    census.sequences += block.sequences;
    census.staged_literals += block.staged_literals();
  }
}

HR_DEVICE void list_segments(const Batch& batch, const Chunk& chunk, u32 round, u32 coded_blocks,
                             Segment walk) {
  const Bytes input = input_of(chunk);
  const u32 allowed = chunk.output_bytes / output_bytes_per_segment + spare_segments;
  const u32 blocks_each = divide_up(coded_blocks, allowed);
  const u64 count = divide_up(coded_blocks, blocks_each);
  const u64 earlier = atomic_add(&batch.counters[round].segments, count);
  Segment* next =
      batch.segments + (round == 0 ? earlier : batch.segment_capacity - earlier - count);
  for (u32 listed = 0; listed < coded_blocks;) {
    walk.blocks = lesser(blocks_each, coded_blocks - listed);
    const Segment before = walk;
    Block block;
    read_block(input, walk.cursor, block);
    if (block.is_entropy_coded() && listed++ % blocks_each == 0) *next++ = before;
    note_tables(input, block, walk);
    walk.first_sequence += block.sequences;
    walk.literals_at += block.staged_literals();
  }
}

struct Plan {
  using Args = Batch;

  static HR_DEVICE void run(const Args& batch, i64 index) {
    const Chunk chunk = batch.chunks[index];
    Census census{};
    const Status status = take_census(chunk, census);
    batch.statuses[index] = status;
    if (status != Status::ok) return;
    Segment start{};
    start.chunk = static_cast<u32>(index);
    const u64 sequences = census.sequences;
    start.first_sequence = atomic_add(&batch.counters[0].sequences, sequences);
    const u32 round = start.first_sequence + sequences <= batch.record_capacity ? 0 : 1;
    if (round > 0) start.first_sequence = atomic_add(&batch.counters[1].sequences, sequences);
    start.literals_at = chunk.output_bytes - census.staged_literals;
    batch.plans[index] = {start.first_sequence, start.literals_at, round};
    if (census.coded_blocks > 0) list_segments(batch, chunk, round, census.coded_blocks, start);
  }
};

}  // namespace

HR_MAP_KERNEL(zstd_plan_kernel, Plan);

}  // namespace headrace::codec::zstd
