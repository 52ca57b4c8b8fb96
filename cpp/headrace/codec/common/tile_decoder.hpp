// What the Snappy and LZ4 decoders share. A block decodes a chunk, a tile of input at a time. Each
// thread reads the elements whose tags lie in its 16 bytes, a prefix sum places them in the output,
// and the LZ writer does the rest.
#pragma once

#include "headrace/codec/common/block_scan.hpp"
#include "headrace/codec/common/lz_writer.hpp"
#include "headrace/codec/common/tag_finder.hpp"

namespace headrace::codec {

// A run takes two bytes of input on average, and the tile's last element may add two runs.
static_assert(tile_bytes / 2 + 2 <= RunList::capacity);

struct TileParsing {
  TagFinder finder;
  Slice slices[tuning::writer_threads];
};

struct TileShared {
  union {
    TileParsing parsing;
    RunList list;
  };
  LzWriter writer;
  BlockScan run_scan;
  BlockScan length_scan;
  u32 next_tag;  // Set by the thread that reads the tile's last element.
  Status status;
};

// Every thread holds the same state, and so takes the same branches.
class TileDecoder {
 protected:
  HR_DEVICE TileDecoder(const Chunk& chunk, TileShared& shared)
      : shared_(shared),
        input_(input_of(chunk)),
        output_(in_global_memory(chunk.output)),
        output_bytes_(chunk.output_bytes) {
    if (thread_index() == 0) shared.status = Status::ok;
  }

  [[nodiscard]] HR_DEVICE Tile next_tile() const {
    const u32 skew = misalignment(input_.data + read_, slice_bytes);
    return {input_.data + read_ - skew, skew, input_.size - read_ + skew};
  }

  [[nodiscard]] HR_DEVICE u32 input_position(const Tile& tile, u32 position) const {
    return read_ + (position - tile.first_tag);
  }

  // Takes the calling thread's `runs` runs, of `length` bytes in all. `list_runs` gets the index
  // and the output position of the first, lists them, and returns whether their offsets are valid.
  template <bool Writes, class ListRuns>
  HR_DEVICE Status finish_tile(const Tile& tile, u32 runs, u32 length, ListRuns list_runs) {
    const u32 lane_runs = shared_.run_scan.begin(runs, tile.warp_is_idle());
    const u32 lane_length = shared_.length_scan.begin(length, tile.warp_is_idle());
    sync_block();
    const BlockSum<u32> count = shared_.run_scan.finish(lane_runs);
    const BlockSum<u32> bytes = shared_.length_scan.finish(lane_length);
    if (bytes.total > output_bytes_ - written_) return Status::wrong_size;
    if (!list_runs(count.before, written_ + bytes.before)) report(&shared_.status, Status::corrupt);
    sync_block();
    if (shared_.status != Status::ok) return shared_.status;

    read_ = input_position(tile, shared_.next_tag);
    if constexpr (Writes) {
      shared_.writer.write(shared_.list,
                           {output_, input_.data, count.total, written_, written_ + bytes.total});
    }
    written_ += bytes.total;
    return Status::ok;
  }

  TileShared& shared_;
  Bytes input_;
  u8* output_;
  u32 output_bytes_;
  u32 read_ = 0;
  u32 written_ = 0;
};

}  // namespace headrace::codec
