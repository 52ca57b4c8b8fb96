// Writes planned Deflate streams. A block per chunk places the segments and writes the framing, and
// then a warp per segment writes its tokens, 32 at a time.
#include "headrace/codec/deflate/block_codes.hpp"
#include "headrace/codec/deflate/copy.hpp"
#include "headrace/codec/deflate/kernels.hpp"

namespace headrace::codec::deflate {
namespace {

struct FrameShared {
  u32 sums[checksum_threads / warp_lanes];
  Checksummer checksummer;
};

struct Frame {
  using Args = PlannedBatch;
  using Shared = FrameShared;
  static constexpr u32 threads = checksum_threads;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const Chunk chunk = batch.chunks[block_index()];
    const Framing framing = batch.framing;
    const u32 thread = thread_index();
    Status status = Status::ok;
    if (chunk.output_bytes < stream_bound(chunk.input_bytes, framing)) status = Status::no_room;
    if (chunk.input_bytes > max_chunk_bytes) status = Status::too_large;
    const u32 end = place_segments(batch, status == Status::ok ? chunk.output : nullptr, shared);
    if (thread == 0) {
      batch.statuses[block_index()] = status;
      batch.sizes[block_index()] = status == Status::ok ? end + trailer_bytes(framing) : 0;
    }
    if (status != Status::ok || framing == Framing::raw) return;

    const u32 checksum = shared.checksummer.of(framing, input_of(chunk));
    const u64 trailer = trailer_of(framing, checksum, chunk.input_bytes);
    if (thread < header_bytes(framing)) chunk.output[thread] = header_byte(framing, thread);
    if (thread < trailer_bytes(framing)) {
      chunk.output[end + thread] = static_cast<u8>(trailer >> (8 * thread));
    }
  }

  // Returns where the last one ends.
  static HR_DEVICE u32 place_segments(const Args& batch, u8* output, Shared& shared) {
    const u64 end = batch.lists.first_segments[block_index() + 1];
    u32 placed = header_bytes(batch.framing);
    for (u64 row = batch.lists.first_segments[block_index()]; row < end; row += threads) {
      const u64 segment = row + thread_index();
      u32 bytes = 0;
      if (segment < end) {
        const BlockPlan& plan = batch.plans[segment];
        bytes = plan.type == BlockType::stored
                    ? static_cast<u32>(stored_bytes(batch.lists.sources[segment].size))
                    : coded_bytes(plan.bits, segment + 1 == end);
      }
      const BlockSum<u32> sum = block_exclusive_sum(bytes, shared.sums);
      if (segment < end) {
        batch.plans[segment].output = output == nullptr ? nullptr : output + placed + sum.before;
      }
      placed += sum.total;
    }
    return placed;
  }
};

constexpr u32 max_round_words = 48;  // A token takes up to 48 bits.

struct WriteShared {
  BlockCodes codes;
  u32 staged[tuning::staged_words + max_round_words + 2];
};

// Joins the lanes' fields in shared memory, in words that are aligned like those of the output.
class BitWriter {
 public:
  HR_DEVICE BitWriter(WriteShared& shared, u8* output)
      : staged_(shared.staged),
        foreign_bytes_(misalignment(output, 4)),
        aligned_(output - foreign_bytes_),
        position_(8 * foreign_bytes_) {
    for (u32 i = lane_index(); i < sizeof(shared.staged) / 4; i += warp_lanes) staged_[i] = 0;
  }

  HR_DEVICE void put(const Field& first, const Field& second = {}) {
    const BlockSum<u32> sum = warp_prefix(first.count + second.count);
    const u64 bits = u64{second.bits} << first.count | first.bits;
    const u32 at = position_ + sum.before;
    const u32 low = static_cast<u32>(bits);
    const u32 high = static_cast<u32>(bits >> 32);
    const u32 words[3] = {low << at % 32, funnel_left(low, high, at), funnel_left(high, 0, at)};
    HR_UNROLL
    for (u32 i = 0; i < 3; ++i) {
      if (words[i] != 0) atomic_or(staged_ + at / 32 + i, words[i]);
    }
    position_ += sum.total;
    if (position_ >= 32 * tuning::staged_words) store(position_ / 32 * 4);
  }

  HR_DEVICE void skip_to_byte() { position_ = round_up(position_, 8U); }
  HR_DEVICE void finish() { store(divide_up(position_, 8U)); }

 private:
  HR_DEVICE void store(u32 bytes) {
    sync_warp();
    const u32 rest = staged_[position_ / 32];
    sync_warp();
    for (u32 i = lane_index(); i <= position_ / 32; i += warp_lanes) {
      const u32 word = staged_[i];
      staged_[i] = i == 0 ? rest : 0;
      if (4 * i >= foreign_bytes_ && 4 * i + 4 <= bytes) {
        reinterpret_cast<u32*>(aligned_)[i] = word;
        continue;
      }
      for (u32 at = greater(4 * i, foreign_bytes_); at < lesser(4 * i + 4, bytes); ++at) {
        aligned_[at] = static_cast<u8>(word >> at % 4 * 8);
      }
    }
    sync_warp();
    aligned_ += bytes;
    foreign_bytes_ = 0;
    position_ %= 32;
  }

  u32* staged_;
  u32 foreign_bytes_;  // At the start of the first word.
  u8* aligned_;
  u32 position_;
};

HR_DEVICE void write_stored(const SegmentSource& source, u8* output) {
  u32 done = 0;
  do {
    const u32 size = lesser(source.size - done, max_stored_bytes);
    const bool is_final = done + size == source.rest_of_chunk;
    const u64 header = u64{~size << 16 | size} << 8 | u64{is_final};
    if (lane_index() < stored_header_bytes) {
      output[lane_index()] = static_cast<u8>(header >> (8 * lane_index()));
    }
    copy_apart<warp_lanes>(output + stored_header_bytes, source.bytes + done, size);
    output += stored_header_bytes + size;
    done += size;
  } while (done < source.size);
}

struct Write {
  using Args = PlannedBatch;
  using Shared = WriteShared;
  static constexpr u32 threads = warp_lanes;
  static constexpr int min_blocks = tuning::encoders_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const u32 segment = block_index();
    if (segment >= batch.lists.first_segments[batch.count]) return;
    const BlockPlan& plan = batch.plans[segment];
    const SegmentSource source = batch.lists.sources[segment];
    if (plan.output == nullptr) return;
    if (plan.type == BlockType::stored) return write_stored(source, plan.output);

    BitWriter writer(shared, in_global_memory(plan.output));
    sync_warp();
    shared.codes.open(plan, is_last_segment(source), writer);
    for (TokenStream tokens = planned_tokens(batch, segment, Dialect::deflate);
         !tokens.has_ended();) {
      const Token token = tokens.next(all_lanes);
      const bool is_match = token.exists && token.distance != 0;
      writer.put(token.exists ? shared.codes.field(token.first) : Field{},
                 is_match ? shared.codes.field(code_distance(token.distance)) : Field{});
    }
    if (!is_last_segment(source)) {
      writer.put(in_first_lane(block_opening(BlockType::stored, false)));
      writer.skip_to_byte();
      writer.put(in_first_lane({0xffff0000U, 32}));
    }
    writer.finish();
  }
};

}  // namespace

HR_BLOCK_KERNEL(deflate_frame_kernel, Frame);
HR_BLOCK_KERNEL(deflate_write_kernel, Write);

}  // namespace headrace::codec::deflate
