// A block decodes a chunk as tile_decoder.hpp describes, with a sequence as the element. LZ4 does
// not state its size, so a block also measures a chunk, by the same steps less the writing.
#include "headrace/codec/common/block_copy.hpp"
#include "headrace/codec/common/lockstep.hpp"
#include "headrace/codec/common/tile_decoder.hpp"
#include "headrace/codec/lz4/kernels.hpp"
#include "headrace/codec/lz4/sequence.hpp"

namespace headrace::codec::lz4 {
namespace {

constexpr u32 sequences_per_thread = (slice_bytes + offset_bytes) / (1 + offset_bytes);

// Each pair of 16-bit numbers shares a register.
struct ThreadSequences {
  u32 count;
  u32 runs;
  u32 total_length;
  u32 lengths[sequences_per_thread];  // Of the match, and above it of the literals.
  u32 sources[sequences_per_thread];  // The offset, and above it the literals' place in the tile.
};

struct DecodeShared {
  TileShared tiles;
  bool has_ended;     // The input closed with literals.
  bool matches_late;  // A match breaks the rules for the end of a block.
};

template <bool Writes>
class ChunkDecoder : TileDecoder {
 public:
  HR_DEVICE ChunkDecoder(const Chunk& chunk, DecodeShared& shared)
      : TileDecoder(chunk, shared.tiles), flags_(shared) {
    if (thread_index() == 0) shared.has_ended = shared.matches_late = false;
    sync_block();
  }

  HR_DEVICE Status run() {
    while (read_ < input_.size) {
      const Tile tile = next_tile();
      const Slice slice = load_slice(tile);
      const u32 opening = input_.data[read_] | input_.byte_at(read_ + 1) << 8;
      const Status status = is_long(read_sequence(input_, read_, opening))
                                ? decode_long_sequence(opening)
                                : decode_tile(tile, slice);
      if (status != Status::ok) return status;
    }
    sync_block();
    if (!flags_.has_ended) return Status::truncated;
    if (Writes && written_ != output_bytes_) return Status::wrong_size;
    const bool is_odd_empty_block = written_ == 0 && input_.data[0] != 0;
    return (Writes && flags_.matches_late) || is_odd_empty_block ? Status::corrupt : Status::ok;
  }

  [[nodiscard]] HR_DEVICE u32 written() const { return written_; }

 private:
  HR_DEVICE Status decode_long_sequence(u32 token) {
    read_ += 1;
    const u64 literals = read_any_length(input_, token >> 4 & full_nibble, read_);
    if (read_ + literals > input_.size) return Status::truncated;
    if (literals > output_bytes_ - written_) return Status::wrong_size;
    if (Writes) block_copy(output_ + written_, input_.data + read_, static_cast<u32>(literals));
    read_ += static_cast<u32>(literals);
    written_ += static_cast<u32>(literals);
    if (read_ == input_.size) {
      if (thread_index() == 0) flags_.has_ended = true;
      return Status::ok;
    }

    const u32 offset = read_offset(input_, read_);
    read_ += offset_bytes;
    const u64 length = min_match + read_any_length(input_, token & full_nibble, read_);
    if (read_ > input_.size) return Status::truncated;
    if (length > output_bytes_ - written_) return Status::wrong_size;
    if (offset - 1 >= written_) return Status::corrupt;
    if (thread_index() == 0) note_match(written_, static_cast<u32>(length));
    if (Writes) {
      sync_block();
      block_repeat(output_ + written_, offset, static_cast<u32>(length));
    }
    written_ += static_cast<u32>(length);
    return Status::ok;
  }

  // A wrong `output_bytes` would look the same, so the verdict waits until the size is known.
  HR_DEVICE void note_match(u32 start, u32 length) {
    if (start + greater(length + last_literals, last_match_distance) > output_bytes_) {
      flags_.matches_late = true;
    }
  }

  HR_DEVICE Status decode_tile(const Tile& tile, const Slice& slice) {
    shared_.parsing.slices[thread_index()] = slice;
    const u32 first_tag = shared_.parsing.finder.first_tag(tile, [&](u32 index) {
      const u32 position = thread_index() * slice_bytes + index;
      const Sequence sequence = read_in(tile, position, slice.bytes_from(index));
      return is_long(sequence) ? tile_bytes : sequence.end - position;
    });
    const ThreadSequences own = read_sequences(tile, first_tag);
    return finish_tile<Writes>(tile, own.runs, own.total_length, [&](u32 run, u32 start) {
      return list_runs(own, input_position(tile, 0), run, start);
    });
  }

  static HR_DEVICE Sequence read_in(const Tile& tile, u32 position, u64 opening) {
    return read_sequence({tile.data, tile.input_end}, position, static_cast<u32>(opening));
  }

  HR_DEVICE ThreadSequences read_sequences(const Tile& tile, u32 position) {
    const Slice& slice = shared_.parsing.slices[thread_index()];
    const u32 slice_end = tile.own_slice_end();
    ThreadSequences own{};
    HR_UNROLL
    for (u32 i = 0; i < sequences_per_thread; ++i) {
      const bool is_own = position < slice_end;
      if (!warp_continues(is_own)) break;
      if (!is_own) continue;
      Sequence sequence = read_in(tile, position, slice.bytes_from(position % slice_bytes));
      if (sequence.end >= tile.end() || is_long(sequence)) end_tile(tile, position, sequence);
      const u32 offset = read_offset({tile.data, tile.input_end}, sequence.literals_end());
      own.lengths[i] = sequence.literals << 16 | sequence.length;
      own.sources[i] = sequence.literals_at << 16 | offset;
      own.count += 1;
      own.runs += lesser(sequence.literals, 1U) + lesser(sequence.length, 1U);
      own.total_length += sequence.literals + sequence.length;
      position = sequence.end;
    }
    return own;
  }

  // Takes from a tile's last sequence what is not to be written. A long one opens the next tile.
  HR_DEVICE void end_tile(const Tile& tile, u32 tag, Sequence& last) {
    if (is_long(last)) {
      shared_.next_tag = tag;
      last = {0, 0, 0, tile_bytes};
    } else if (last.literals_end() == tile.input_end) {
      shared_.next_tag = tile.input_end;
      flags_.has_ended = true;
      last.length = 0;
    } else if (last.end > tile.input_end) {
      shared_.status = Status::truncated;
      last = {0, 0, 0, tile_bytes};
    } else {
      shared_.next_tag = last.end;
    }
  }

  HR_DEVICE bool list_runs(const ThreadSequences& own, u32 tile_position, u32 run, u32 start) {
    bool valid = true;
    HR_UNROLL
    for (u32 i = 0; i < sequences_per_thread; ++i) {
      if (i >= own.count) break;
      const u32 literals = own.lengths[i] >> 16;
      const u32 length = own.lengths[i] & 0xffff;
      const u32 offset = own.sources[i] & 0xffff;
      if (Writes && literals > 0) {
        shared_.list.set_literal(run++, start, tile_position + (own.sources[i] >> 16));
      }
      start += literals;
      if (length == 0) break;
      if (Writes) shared_.list.set_match(run++, start, offset);
      valid &= offset - 1 < start;
      note_match(start, length);
      start += length;
    }
    return valid;
  }

  DecodeShared& flags_;
};

struct Decode {
  using Args = ByteDecoding;
  using Shared = DecodeShared;
  static constexpr u32 threads = tuning::writer_threads;
  static constexpr int min_blocks = tuning::writers_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const Chunk chunk = batch.chunks[block_index()];
    const Status status =
        is_too_large(chunk) ? Status::too_large : ChunkDecoder<true>(chunk, shared).run();
    if (thread_index() == 0) batch.statuses[block_index()] = status;
  }
};

struct Measure {
  using Args = ByteMeasuring;
  using Shared = DecodeShared;
  static constexpr u32 threads = tuning::writer_threads;
  static constexpr int min_blocks = tuning::writers_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const Chunk chunk = batch.chunks[block_index()];
    ChunkDecoder<false> decoder({chunk.input, nullptr, chunk.input_bytes, max_chunk_bytes}, shared);
    Status status = chunk.input_bytes > max_chunk_bytes ? Status::too_large : decoder.run();
    if (status == Status::wrong_size) status = Status::too_large;
    if (thread_index() != 0) return;
    batch.sizes[block_index()] = status == Status::ok ? decoder.written() : 0;
    batch.statuses[block_index()] = status;
  }
};

}  // namespace

HR_BLOCK_KERNEL(lz4_decode_kernel, Decode);
HR_BLOCK_KERNEL(lz4_measure_kernel, Measure);

}  // namespace headrace::codec::lz4
