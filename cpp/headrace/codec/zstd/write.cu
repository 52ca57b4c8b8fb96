// A block writes a chunk, a tile of sequences at a time. Each thread takes four records. One prefix
// sum finds their extra bits in the input, another places them in the output, and the LZ writer
// does the rest. The earlier kernels have checked the headers and the bitstreams' lengths.
#include "headrace/codec/common/block_copy.hpp"
#include "headrace/codec/common/block_scan.hpp"
#include "headrace/codec/common/lz_writer.hpp"
#include "headrace/codec/zstd/frame.hpp"
#include "headrace/codec/zstd/repeat_offsets.hpp"
#include "headrace/codec/zstd/sequence_codes.hpp"
#include "headrace/codec/zstd/xxhash.hpp"

namespace headrace::codec::zstd {
namespace {

constexpr u32 sequences_per_thread = runs_per_thread / 2;
constexpr u32 tile_sequences = sequences_per_thread * tuning::writer_threads;
// Runs and literals share a prefix sum. Literals overflow only where the block is too long anyway.
constexpr u32 runs_shift = 18;
static_assert(block_maximum_size < 1U << runs_shift && RunList::capacity < 1U << (32 - runs_shift));

struct WriteShared {
  RunList list;
  LzWriter writer;
  RepeatOffsets offsets;
  BlockScan bit_scan;
  BlockScan length_scan;
  BlockScan run_scan;
  Status status;
};

// A block's sequences bitstream. Positions count bits from `words`.
struct ExtraBits {
  const u32* words;
  u32 last_word;
  u32 unread;

  static HR_DEVICE ExtraBits of(Bytes input, const Block& block) {
    const u8* begin = input.data + block.sequence_modes_at;
    const u32 skew = misalignment(begin, 4);
    const u32 last_byte = skew + block.end - 1 - block.sequence_modes_at;
    return {reinterpret_cast<const u32*>(begin - skew), last_byte / 4,
            8 * last_byte + highest_bit(input.data[block.end - 1])};
  }

  // `position` is that of the sequence's lowest bit. The offset that comes back is its raw value.
  [[nodiscard]] HR_DEVICE Sequence expand(u32 codes, u32 position) const {
    const u32 at = position / 32;
    const u32 middle = words[lesser(at + 1, last_word)];
    const u32 low = funnel_right(words[at], middle, position);
    const u32 high = funnel_right(middle, words[lesser(at + 2, last_word)], position);
    const LengthCode literals =
        literals_length_codes[record::field_at(codes, record::literals_length_shift)];
    const LengthCode match =
        match_length_codes[record::field_at(codes, record::match_length_shift)];
    const u32 length_bits = literals.extra_bits + match.extra_bits;
    const u32 offset_code = record::field_at(codes, record::extra_bits_shift) - length_bits;
    const auto offset_bits = static_cast<u32>((u64{high} << 32 | low) >> length_bits);
    return {literals.baseline + low_bits(low, literals.extra_bits),
            match.baseline + low_bits(low >> literals.extra_bits, match.extra_bits),
            (1U << offset_code) + low_bits(offset_bits, offset_code)};
  }
};

HR_DEVICE u32 bits_of(u32 codes) {
  return (codes & record::state_bits_mask) + record::field_at(codes, record::extra_bits_shift);
}

// What is left of a Zstd block.
struct BlockState {
  ExtraBits bits;
  const u8* literals;
  u32 literals_left;
  u32 room;
};

// Every thread holds the same state, and so takes the same branches.
class ChunkWriter {
 public:
  HR_DEVICE ChunkWriter(const Batch& batch, WriteShared& shared)
      : batch_(batch),
        shared_(shared),
        input_(input_of(batch.chunks[block_index()])),
        output_(in_global_memory(batch.chunks[block_index()].output)),
        output_bytes_(batch.chunks[block_index()].output_bytes),
        next_record_(batch.plans[block_index()].first_sequence),
        staged_at_(batch.plans[block_index()].literals_at) {}

  HR_DEVICE Status run() {
    Cursor cursor{};
    u64 content_size = 0;
    while (true) {
      Block block;
      read_block(input_, cursor, block);
      if (block.type == BlockType::end_of_input) break;
      if (block.starts_frame) {
        frame_start_ = written_;
        content_size = block.frame_content_size;
        shared_.offsets.start_frame();
      }
      const Status status = write_block(block);
      if (status != Status::ok) return status;
      if (!block.ends_frame) continue;
      if (content_size != unknown_content_size && content_size != written_ - frame_start_) {
        return Status::corrupt;
      }
      if (cursor.has_checksum) verify_checksum(input_.word_at(block.end));
    }
    return written_ == output_bytes_ ? Status::ok : Status::wrong_size;
  }

 private:
  HR_DEVICE Status write_block(const Block& block) {
    const LiteralsSection& section = block.literals;
    if (section.count > output_bytes_ - written_) return Status::wrong_size;
    u8* staged = output_ + (block.type == BlockType::rle ? written_ : staged_at_);
    staged_at_ += block.staged_literals();
    if (section.type == LiteralsType::rle) {
      block_fill(staged, input_.data[section.begin], section.count);
      sync_block();
    }
    const u8* literals = section.type == LiteralsType::raw ? input_.data + section.begin : staged;
    BlockState state{{}, literals, section.count, block_maximum_size};
    if (block.sequences > 0) state.bits = ExtraBits::of(input_, block);
    for (u32 done = 0; done < block.sequences; done += tile_sequences) {
      const Status status = write_tile(state, lesser(block.sequences - done, tile_sequences));
      if (status != Status::ok) return status;
    }
    if (state.literals_left > state.room) return Status::corrupt;
    if (state.literals_left > output_bytes_ - written_) return Status::wrong_size;
    block_copy(output_ + written_, state.literals, state.literals_left);
    written_ += state.literals_left;
    return Status::ok;
  }

  HR_DEVICE Status write_tile(BlockState& state, u32 count) {
    const u32 first = thread_index() * sequences_per_thread;
    const u32 own = lesser(count - lesser(first, count), sequences_per_thread);
    const bool warp_is_idle = warp_index() * warp_lanes * sequences_per_thread >= count;
    Sequence sequences[sequences_per_thread] = {};
    read_sequences(state.bits, first, own, warp_is_idle, sequences);
    next_record_ += count;

    OffsetHistory history = RepeatOffsets::unknown_history();
    u32 own_length = 0;
    u32 own_runs = 0;
    HR_UNROLL
    for (u32 i = 0; i < sequences_per_thread; ++i) {
      if (i >= own) break;
      Sequence& sequence = sequences[i];
      sequence.offset = history.apply(sequence.offset, sequence.literals > 0);
      own_length += sequence.literals + sequence.match;
      own_runs += sequence.literals + ((sequence.literals > 0 ? 2U : 1U) << runs_shift);
    }
    shared_.offsets.hand_on(history);
    const u32 lane_length = shared_.length_scan.begin(own_length, warp_is_idle);
    const u32 lane_runs = shared_.run_scan.begin(own_runs, warp_is_idle);
    sync_block();
    const BlockSum<u32> length = shared_.length_scan.finish(lane_length);
    const BlockSum<u32> runs = shared_.run_scan.finish(lane_runs);
    const u32 literals = low_bits(runs.total, runs_shift);
    if (length.total > state.room || literals > state.literals_left) return Status::corrupt;
    if (length.total > output_bytes_ - written_) return Status::wrong_size;
    if (!warp_is_idle) shared_.offsets.resolve();
    if (own > 0) {
      if (first + own == count) shared_.offsets.carry(history);
      list_runs(sequences, own, runs.before, written_ + length.before);
    }
    sync_block();
    if (shared_.status != Status::ok) return shared_.status;

    shared_.writer.write(shared_.list, {output_, state.literals, runs.total >> runs_shift, written_,
                                        written_ + length.total});
    written_ += length.total;
    state.room -= length.total;
    state.literals += literals;
    state.literals_left -= literals;
    return Status::ok;
  }

  HR_DEVICE void read_sequences(ExtraBits& bits, u32 first, u32 own, bool warp_is_idle,
                                Sequence* sequences) {
    const u16* low = batch_.records_low + next_record_;
    const u8* high = batch_.records_high + next_record_;
    u32 records[sequences_per_thread];
    u32 own_bits = 0;
    HR_UNROLL
    for (u32 i = 0; i < sequences_per_thread; ++i) {
      records[i] = i < own ? low[first + i] | u32{high[first + i]} << 16 : 0;
      own_bits += bits_of(records[i]);
    }
    const u32 lane_bits = shared_.bit_scan.begin(own_bits, warp_is_idle);
    sync_block();
    const BlockSum<u32> used = shared_.bit_scan.finish(lane_bits);
    u32 position = bits.unread - used.before;
    bits.unread -= used.total;
    if (own == 0) return;
    HR_UNROLL
    for (u32 i = 0; i < sequences_per_thread; ++i) {
      position -= bits_of(records[i]);
      sequences[i] = bits.expand(records[i], position);
    }
  }

  HR_DEVICE void list_runs(const Sequence* sequences, u32 own, u32 runs_before, u32 start) {
    u32 run = runs_before >> runs_shift;
    u32 literal = low_bits(runs_before, runs_shift);
    bool valid = true;
    HR_UNROLL
    for (u32 i = 0; i < sequences_per_thread; ++i) {
      if (i >= own) break;
      const Sequence& sequence = sequences[i];
      if (sequence.literals > 0) shared_.list.set_literal(run++, start, literal);
      start += sequence.literals;
      literal += sequence.literals;
      const u32 distance = shared_.offsets.follow(sequence.offset);
      valid &= distance - 1 < start - frame_start_;
      shared_.list.set_match(run++, start, distance);
      start += sequence.match;
    }
    if (!valid) report(&shared_.status, Status::corrupt);
  }

  HR_DEVICE void verify_checksum(u32 expected) {
    sync_block();
    if (warp_index() != 0) return;
    const u64 hash = xxh64::hash({output_ + frame_start_, written_ - frame_start_});
    if (lane_index() == 0 && static_cast<u32>(hash) != expected) {
      report(batch_.statuses + block_index(), Status::wrong_checksum);
    }
  }

  const Batch& batch_;
  WriteShared& shared_;
  Bytes input_;
  u8* output_;
  u32 output_bytes_;
  u64 next_record_;
  u32 staged_at_;
  u32 written_ = 0;
  u32 frame_start_ = 0;
};

struct Write {
  using Args = Batch;
  using Shared = WriteShared;
  static constexpr u32 threads = tuning::writer_threads;
  static constexpr int min_blocks = tuning::writers_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    if (batch.statuses[block_index()] != Status::ok) return;
    if (batch.plans[block_index()].round != batch.round) return;
    if (thread_index() == 0) shared.status = Status::ok;
    const Status status = ChunkWriter(batch, shared).run();
    // A wrong checksum does not stop the block, and yields to any other failure.
    if (thread_index() == 0 && status != Status::ok) batch.statuses[block_index()] = status;
  }
};

}  // namespace

HR_BLOCK_KERNEL(zstd_write_kernel, Write);

}  // namespace headrace::codec::zstd
