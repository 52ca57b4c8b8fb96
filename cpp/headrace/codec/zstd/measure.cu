// A block is one warp, in which each team of four lanes finds the size of one chunk. It walks the
// headers, and reads the sequences only of frames that do not state their size.
#include "headrace/codec/zstd/sequence_reader.hpp"

namespace headrace::codec::zstd {
namespace {

// Every lane of a team holds the same state.
class ChunkMeasurer {
 public:
  HR_DEVICE ChunkMeasurer(Bytes input, SequenceReader::Shared& shared)
      : input_(input), reader_(input, 0, lane_index() % team_lanes, shared) {}

  HR_DEVICE Status run(u32& size) {
    while (true) {
      Block block;
      do {
        if (total_ > max_chunk_bytes) return Status::too_large;
        const Status status = pass_block(block);
        if (status != Status::ok) return status;
        if (block.type == BlockType::end_of_input) {
          size = static_cast<u32>(total_);
          return Status::ok;
        }
      } while (block.sequences == 0 || stated_ != unknown_content_size);
      if (!add_matches(block)) return Status::corrupt;
    }
  }

 private:
  // Adds what the headers tell.
  HR_DEVICE Status pass_block(Block& block) {
    const Status status = read_block(input_, walk_.cursor, block);
    if (status != Status::ok || block.type == BlockType::end_of_input) return status;
    if (!note_tables(input_, block, walk_)) return Status::corrupt;
    if (block.starts_frame) {
      stated_ = block.frame_content_size;
      least_ = 0;
      most_ = 0;
    }
    if (stated_ == unknown_content_size) {
      total_ += block.literals.count;
      return Status::ok;
    }
    least_ += block.literals.count + min_match_bytes * block.sequences;
    most_ += block.sequences > 0 ? block_maximum_size : block.literals.count;
    if (!block.ends_frame) return Status::ok;
    total_ += stated_;
    return stated_ >= least_ && stated_ <= most_ ? Status::ok : Status::corrupt;
  }

  HR_DEVICE bool add_matches(const Block& block) {
    u32 sum = 0;
    const bool lacks_tables = any_in_team(!reader_.load_tables(block));
    const bool failed =
        any_in_team(lacks_tables || (reader_.follows_states() && !reader_.sum_matches(block, sum)));
    sum = shuffle(sum, lane_index() | (team_lanes - 1));
    total_ += sum;
    return !failed && block.literals.count + sum <= block_maximum_size;
  }

  Bytes input_;
  SequenceReader reader_;
  Segment walk_{};
  u64 total_ = 0;
  // The frame's size as it states it, and the bounds that its blocks so far put on that.
  u64 stated_ = 0;
  u64 least_ = 0;
  u64 most_ = 0;
};

struct Measure {
  using Args = MeasureBatch;
  struct Shared {
    SequenceReader::Shared teams[tuning::segments_per_warp];
  };
  static constexpr u32 threads = warp_lanes;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const u32 team = lane_index() / team_lanes;
    const u64 index = u64{block_index()} * tuning::segments_per_warp + team;
    if (team >= tuning::segments_per_warp || index >= batch.count) return;
    const Bytes input = input_of(batch.chunks[index]);
    u32 size = 0;
    const Status status = input.size > max_chunk_bytes
                              ? Status::too_large
                              : ChunkMeasurer(input, shared.teams[team]).run(size);
    if (lane_index() % team_lanes != 0) return;
    batch.sizes[index] = size;
    batch.statuses[index] = status;
  }
};

}  // namespace

HR_BLOCK_KERNEL(zstd_measure_kernel, Measure);

}  // namespace headrace::codec::zstd
