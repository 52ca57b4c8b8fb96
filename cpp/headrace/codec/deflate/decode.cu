// A block decodes a chunk, a tile of input at a time. Once the tile is split at token boundaries, a
// prefix sum places each thread's tokens in the output, and it reads them again into the window.
// Measuring is the same without that last step.
#include "headrace/codec/deflate/copy.hpp"
#include "headrace/codec/deflate/dynamic_header.hpp"
#include "headrace/codec/deflate/framing.hpp"
#include "headrace/codec/deflate/kernels.hpp"
#include "headrace/codec/deflate/window.hpp"

namespace headrace::codec::deflate {
namespace {

constexpr u32 threads = tuning::decoder_threads;

using BlockWindow =
    Window<u16, tuning::decoder_window_bytes, max_distance(Dialect::deflate), threads>;

struct ReaderShared {
  Tile tile;
  DecodeTables tables;
  DynamicHeader header;
  u32 sums[threads / warp_lanes];
};

struct DecoderShared : ReaderShared {
  union {
    BlockWindow window;
    Checksummer checksummer;
  };
  Status status;
};

// Puts one thread's tokens into successive windows.
class SliceWriter {
 public:
  // `history` is how much of the stream's output precedes the tile's.
  HR_DEVICE SliceWriter(DecoderShared& shared, const Slice& slice, u32 at, u32 history)
      : shared_(shared),
        bits_(shared.tile.cursor(slice.start)),
        at_(at),
        end_(at + slice.output_bytes),
        history_(history) {}

  HR_DEVICE void fill(u32 window_start) {
    const u32 stop = lesser(end_, window_start + BlockWindow::capacity);
    while (at_ < stop) {
      if (left_ == 0) {
        Entry entry{};
        const u32 value = read(false, entry);
        left_ = 1;
        cell_ = value;
        if (entry.is(Entry::length)) {
          const u32 distance = read(true, entry);
          if (distance > history_ + at_) report(&shared_.status, Status::corrupt);
          left_ = value;
          cell_ = BlockWindow::pointer(at_ - window_start, distance);
        }
      }
      const u32 count = lesser(left_, stop - at_);
      shared_.window.set_run(at_ - window_start, cell_, count);
      at_ += count;
      left_ -= count;
      cell_ += count - BlockWindow::capacity;
    }
  }

 private:
  HR_DEVICE u32 read(bool is_distance, Entry& entry) {
    const u32 next = bits_.peek();
    entry = shared_.tables.find(next, is_distance);
    bits_.skip(entry.all_bits());
    return entry.value(next);
  }

  DecoderShared& shared_;
  BitCursor bits_;
  u32 at_;
  u32 end_;
  u32 history_;
  // What remains of a match that the last window cut short.
  u32 left_ = 0;
  u32 cell_ = 0;
};

// Every thread holds the same state, and so takes the same branches.
template <class Shared>
class ChunkDecoder {
 public:
  static constexpr bool writes = is_same<Shared, DecoderShared>;

  HR_DEVICE ChunkDecoder(const Chunk& chunk, Shared& shared)
      : shared_(shared),
        input_(input_of(chunk)),
        output_(in_global_memory(chunk.output)),
        room_(writes ? chunk.output_bytes : max_chunk_bytes) {}

  HR_DEVICE Status run(Framing framing) {
    u32 at = 0;
    Status status = Status::ok;
    do {
      status = read_member(framing, at);
    } while (status == Status::ok && framing == Framing::gzip && input_.byte_at(at) != 0);
    if (status != Status::ok) return status;
    if (at < input_.size && !(framing == Framing::gzip && is_padding_from(at)))
      return Status::corrupt;
    return writes && written_ < room_ ? Status::wrong_size : Status::ok;
  }

  [[nodiscard]] HR_DEVICE u32 written() const { return written_; }

 private:
  static constexpr Status overflow = writes ? Status::wrong_size : Status::too_large;

  [[nodiscard]] HR_DEVICE u64 bits_left() const { return u64{input_.size} * 8 - position_; }
  [[nodiscard]] HR_DEVICE u32 next_whole_byte() const {
    return static_cast<u32>((position_ + 7) / 8);
  }

  // Tapes and block devices pad a gzip file with zeros, which gzip ignores.
  HR_DEVICE bool is_padding_from(u32 at) {
    u32 others = 0;
    for (u32 i = at + thread_index(); i < input_.size; i += threads) others |= input_.data[i];
    sync_block();
    return block_exclusive_sum(others, shared_.sums).total == 0;
  }

  HR_DEVICE Status read_member(Framing framing, u32& at) {
    Status status = Status::ok;
    if (framing == Framing::zlib) status = skip_zlib_header(input_, at);
    if (framing == Framing::gzip) status = skip_gzip_header(input_, at);
    position_ = u64{at} * 8;
    member_start_ = written_;
    for (bool is_final = false; status == Status::ok && !is_final;) status = read_block(is_final);
    if (status != Status::ok) return status;

    const u32 trailer = next_whole_byte();
    at = trailer + trailer_bytes(framing);
    if (at > input_.size) return Status::truncated;
    if constexpr (writes) {
      if (framing == Framing::raw) return Status::ok;
      sync_block();
      const Bytes content{output_ + member_start_, written_ - member_start_};
      const u64 stated = u64{input_.word_at(trailer + 4)} << 32 | input_.word_at(trailer);
      const u64 found = trailer_of(framing, shared_.checksummer.of(framing, content), content.size);
      if ((stated ^ found) << (64 - 8 * trailer_bytes(framing)) != 0) return Status::wrong_checksum;
    }
    return Status::ok;
  }

  HR_DEVICE Status read_block(bool& is_final) {
    if (bits_left() < 3) return Status::truncated;
    const u32 header = input_.word_at(static_cast<u32>(position_ / 8)) >> position_ % 8;
    const auto type = static_cast<BlockType>(header >> 1 & 3);
    is_final = (header & 1) != 0;
    position_ += 3;
    if (type == BlockType::reserved) return Status::corrupt;
    if (type == BlockType::stored) return read_stored();

    Status status = Status::ok;
    if (type == BlockType::dynamic) {
      status = read_codes();
    } else if (!has_fixed_codes_ && warp_index() == 0) {
      shared_.tables.build_fixed(Dialect::deflate);
    }
    has_fixed_codes_ = type == BlockType::fixed;
    for (bool has_ended = false; status == Status::ok && !has_ended;) status = read_tile(has_ended);
    return status;
  }

  HR_DEVICE Status read_stored() {
    const u32 at = next_whole_byte();
    if (!input_.holds(at, 4)) return Status::truncated;
    const u32 sizes = input_.word_at(at);
    const u32 size = low_bits(sizes, 16);
    if (size != ~sizes >> 16) return Status::corrupt;
    if (!input_.holds(at + 4, size)) return Status::truncated;
    if (size > room_ - written_) return overflow;
    if constexpr (writes) copy_apart<threads>(output_ + written_, input_.data + at + 4, size);
    position_ = u64{at + 4 + size} * 8;
    written_ += size;
    return Status::ok;
  }

  HR_DEVICE Status read_codes() {
    const u32 first = shared_.tile.load(input_, position_, max_dynamic_header_bits);
    sync_block();
    if (warp_index() == 0) {
      const DynamicHeader header = read_dynamic_header(shared_.tile, first, shared_.tables);
      if (lane_index() == 0) shared_.header = header;
    }
    sync_block();
    return advance(shared_.header.end - first, shared_.header.is_valid);
  }

  HR_DEVICE Status advance(u32 bits, bool were_valid) {
    if (bits > bits_left()) return Status::truncated;
    position_ += bits;
    return were_valid ? Status::ok : Status::corrupt;
  }

  HR_DEVICE Status read_tile(bool& ends_block) {
    const u32 bits = static_cast<u32>(lesser<u64>(bits_left(), Tile::max_bits));
    if (bits == 0) return Status::truncated;
    const u32 first = shared_.tile.load(input_, position_, bits);
    sync_block();
    Exit exit{};
    const Slice slice = shared_.tile.split(shared_.tables, first, bits, exit);
    Status status = advance(exit.position - first, exit.stop != Entry::invalid);
    if (status != Status::ok) return status;
    const BlockSum<u32> output = block_exclusive_sum(slice.output_bytes, shared_.sums);
    if (output.total > room_ - written_) return overflow;
    if constexpr (writes) status = write_tile(slice, output);
    written_ += output.total;
    ends_block = exit.stop == Entry::end;
    return status;
  }

  HR_DEVICE Status write_tile(const Slice& slice, const BlockSum<u32>& output) {
    if (output.total == 0) return Status::ok;
    SliceWriter writer(shared_, slice, output.before, written_ - member_start_);
    for (u32 start = 0; start < output.total; start += BlockWindow::capacity) {
      writer.fill(start);
      sync_block();
      if (shared_.status != Status::ok) return shared_.status;
      shared_.window.write(output_ + written_ + start,
                           lesser(output.total - start, BlockWindow::capacity));
    }
    return Status::ok;
  }

  Shared& shared_;
  Bytes input_;
  u8* output_;
  u32 room_;
  u64 position_ = 0;  // In bits, and never past the input while all is well.
  u32 written_ = 0;
  u32 member_start_ = 0;
  bool has_fixed_codes_ = false;
};

struct Decode {
  using Args = DecodeBatch;
  using Shared = DecoderShared;
  static constexpr u32 threads = deflate::threads;
  static constexpr int min_blocks = tuning::decoders_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const Chunk chunk = batch.chunks[block_index()];
    if (thread_index() == 0) shared.status = Status::ok;
    const Status status = is_too_large(chunk)
                              ? Status::too_large
                              : ChunkDecoder<Shared>(chunk, shared).run(batch.framing);
    if (thread_index() == 0) batch.statuses[block_index()] = status;
  }
};

struct Measure {
  using Args = DecodeBatch;
  using Shared = ReaderShared;
  static constexpr u32 threads = deflate::threads;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const Chunk chunk = batch.chunks[block_index()];
    ChunkDecoder<Shared> decoder(chunk, shared);
    const Status status =
        chunk.input_bytes > max_chunk_bytes ? Status::too_large : decoder.run(batch.framing);
    if (thread_index() != 0) return;
    batch.statuses[block_index()] = status;
    batch.sizes[block_index()] = status == Status::ok ? decoder.written() : 0;
  }
};

}  // namespace

HR_BLOCK_KERNEL(deflate_decode_kernel, Decode);
HR_BLOCK_KERNEL(deflate_measure_kernel, Measure);

}  // namespace headrace::codec::deflate
