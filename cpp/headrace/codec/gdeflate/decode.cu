// A warp decodes a chunk, and a lane a sub-stream. In each round a lane reads a literal, a length,
// or the distance for its length of the round before. So a round's tokens are placed by a prefix
// sum at once, and enter the window a round later. Measuring is the same without a window.
#include "headrace/codec/deflate/decode_tables.hpp"
#include "headrace/codec/deflate/warp_steps.hpp"
#include "headrace/codec/deflate/window.hpp"
#include "headrace/codec/gdeflate/kernels.hpp"
#include "headrace/codec/gdeflate/lane_reader.hpp"

namespace headrace::codec::gdeflate {
namespace {

using deflate::BlockType;
using deflate::CodeCounts;
using deflate::Dialect;
using deflate::Entry;
using deflate::warp_prefix;

using WarpWindow = deflate::Window<u32, deflate::tuning::gdeflate_window_bytes,
                                   max_distance(Dialect::gdeflate), warp_lanes>;

struct ReaderShared {
  deflate::DecodeTables tables;
};

struct DecoderShared : ReaderShared {
  WarpWindow window;
};

// The lanes take the same branches.
template <class Shared>
class ChunkDecoder {
 public:
  static constexpr bool writes = is_same<Shared, DecoderShared>;

  HR_DEVICE ChunkDecoder(const Chunk& chunk, Shared& shared)
      : shared_(shared),
        reader_(input_of(chunk)),
        output_(in_global_memory(chunk.output)),
        room_(writes ? chunk.output_bytes : max_chunk_bytes) {}

  HR_DEVICE Status run() {
    Status status = Status::ok;
    for (bool is_final = false; status == Status::ok && !is_final;) {
      status = read_block(is_final);
      if (reader_.is_past_end()) return Status::truncated;
    }
    if constexpr (writes) {
      if (status != Status::ok) return status;
      if (!write_window(placed_ - window_start_)) return Status::corrupt;
      if (placed_ < room_) return Status::wrong_size;
    }
    return status;
  }

  [[nodiscard]] HR_DEVICE u32 placed() const { return placed_; }

 private:
  static constexpr Status overflow = writes ? Status::wrong_size : Status::too_large;

  HR_DEVICE Status read_block(bool& is_final) {
    const u32 header = reader_.read_first(3);
    const auto type = static_cast<BlockType>(header >> 1);
    is_final = (header & 1) != 0;
    if (type == BlockType::reserved) return Status::corrupt;
    if (type == BlockType::stored) return read_stored();
    sync_warp();
    if (type == BlockType::dynamic) {
      if (!read_codes()) return Status::corrupt;
    } else if (!has_fixed_codes_) {
      shared_.tables.build_fixed(Dialect::gdeflate);
    }
    has_fixed_codes_ = type == BlockType::fixed;
    return read_tokens();
  }

  HR_DEVICE Status read_stored() {
    u32 left = reader_.read_first(16);
    if (left > room_ - placed_) return overflow;
    while (left > 0 && !reader_.is_past_end()) {
      const u32 count = lesser(left, warp_lanes);
      const u32 own = lane_index() < count ? 1 : 0;
      const u32 at = placed_ + lane_index();
      const u32 byte = low_bits(reader_.peek(), 8);
      reader_.skip(8 * own);
      placed_ += count;
      left -= count;
      if (!put(at, byte, own)) return Status::corrupt;
    }
    return Status::ok;
  }

  HR_DEVICE bool read_codes() {
    const CodeCounts counts = CodeCounts::unpack(reader_.read_first(CodeCounts::bits));
    const u32 own_bits = lane_index() < counts.precodes ? 3 : 0;
    const u32 own_length = low_bits(reader_.peek(), own_bits);
    reader_.skip(own_bits);
    return shared_.tables.build_precode(own_length) &&
           read_code_lengths(counts.literals + counts.distances) &&
           shared_.tables.build(counts.literals, counts.distances, Dialect::gdeflate);
  }

  HR_DEVICE bool read_code_lengths(u32 count) {
    constexpr u32 no_length = 0xff;
    u32 previous = no_length;
    for (u32 done = 0; done < count;) {
      const Entry entry = shared_.tables.find_in_precode(reader_.peek());
      const u32 value = entry.value(reader_.peek());
      const bool is_run = entry.is(Entry::previous_lengths | Entry::zero_lengths);
      const u32 run = is_run ? value : 1;
      const BlockSum<u32> runs = warp_prefix(run);
      const u32 at = done + runs.before;
      reader_.skip(at < count ? entry.all_bits() : 0);

      const u32 sources = ballot(!entry.is(Entry::previous_lengths)) & (2 * lanes_below() + 1);
      const u32 stated = shuffle_word(is_run ? 0 : value, highest_bit(sources | 1));
      const u32 length = sources != 0 ? stated : previous;
      if (ballot(at < count && (run > count - at || length == no_length)) != 0) return false;
      for (u32 i = 0; at < count && length != 0 && i < run; ++i) {
        shared_.tables.lengths[at + i] = static_cast<u8>(length);
      }
      previous = shuffle_word(length, warp_lanes - 1);
      done += runs.total;
    }
    return true;
  }

  HR_DEVICE Status read_tokens() {
    // The lane's token of the round before.
    u32 at = 0;
    u32 length = 0;
    u32 literal = 0;
    bool is_match = false;
    // The lanes whose turn for a new token comes before the end of the block.
    u32 open_lanes = all_lanes;
    while (true) {
      const Entry entry = shared_.tables.find(reader_.peek(), is_match);
      const u32 value = entry.value(reader_.peek());
      bool takes_token = !is_match;
      bool reads = true;
      const bool is_last_round = open_lanes != all_lanes;
      const u32 stops = ballot(entry.is(Entry::end | Entry::invalid));
      if (stops != 0 || is_last_round) {
        const u32 ender = is_last_round ? 0 : stops & (0 - stops);
        open_lanes = is_last_round ? 0 : ender - 1;
        reads = is_match || ((open_lanes | ender) >> lane_index() & 1) != 0;
        takes_token &= (open_lanes >> lane_index() & 1) != 0;
        if (ballot(reads && entry.is(Entry::invalid)) != 0) return Status::corrupt;
      }
      reader_.skip(reads ? entry.all_bits() : 0);

      reaches_too_far_ |= is_match && value > at;
      const u32 cell = is_match ? WarpWindow::pointer(at - window_start_, value) : literal;
      if (!put(at, cell, length)) return Status::corrupt;
      if (is_last_round || reader_.is_past_end()) return Status::ok;

      is_match = takes_token && entry.is(Entry::length);
      length = is_match ? value : takes_token ? 1 : 0;
      literal = value;
      const BlockSum<u32> lengths = warp_prefix(length);
      at = placed_ + lengths.before;
      placed_ += lengths.total;
      if (placed_ > room_) return overflow;
    }
  }

  // The lanes bring all that has been placed but is not yet in the window.
  HR_DEVICE bool put(u32 at, u32 cell, u32 length) {
    if constexpr (writes) {
      at -= window_start_;
      while (placed_ - window_start_ >= WarpWindow::capacity) {
        const u32 count = lesser(length, WarpWindow::capacity - lesser(at, WarpWindow::capacity));
        shared_.window.set_run(at, cell, count);
        if (!write_window(WarpWindow::capacity)) return false;
        length -= count;
        at += count - WarpWindow::capacity;
        if (cell > 0xff) cell += count - WarpWindow::capacity;
      }
      shared_.window.set_run(at, cell, length);
    }
    return true;
  }

  HR_DEVICE bool write_window(u32 size) {
    sync_warp();
    if (ballot(reaches_too_far_) != 0) return false;
    shared_.window.write(output_ + window_start_, size);
    window_start_ += size;
    return true;
  }

  Shared& shared_;
  LaneReader reader_;
  u8* output_;
  u32 room_;
  u32 placed_ = 0;
  u32 window_start_ = 0;
  bool reaches_too_far_ = false;
  bool has_fixed_codes_ = false;
};

struct Decode {
  using Args = DecodeBatch;
  using Shared = DecoderShared;
  static constexpr u32 threads = warp_lanes;
  static constexpr int min_blocks = deflate::tuning::gdeflate_decoders_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const Chunk chunk = batch.chunks[block_index()];
    const Status status =
        is_too_large(chunk) ? Status::too_large : ChunkDecoder<Shared>(chunk, shared).run();
    if (thread_index() == 0) batch.statuses[block_index()] = status;
  }
};

struct Measure {
  using Args = DecodeBatch;
  using Shared = ReaderShared;
  static constexpr u32 threads = warp_lanes;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const Chunk chunk = batch.chunks[block_index()];
    Status status = Status::too_large;
    u32 size = 0;
    if (chunk.input_bytes <= max_chunk_bytes) {
      ChunkDecoder<Shared> decoder(chunk, shared);
      status = decoder.run();
      if (status == Status::ok) size = decoder.placed();
    }
    if (thread_index() != 0) return;
    batch.statuses[block_index()] = status;
    batch.sizes[block_index()] = size;
  }
};

}  // namespace

HR_BLOCK_KERNEL(gdeflate_decode_kernel, Decode);
HR_BLOCK_KERNEL(gdeflate_measure_kernel, Measure);

}  // namespace headrace::codec::gdeflate
