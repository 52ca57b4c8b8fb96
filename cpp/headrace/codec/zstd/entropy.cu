// A block is one warp, in which each team of four lanes works through one segment. The first blocks
// decode the segments' sequences and as many more their literals, so the two overlap.
#include "headrace/codec/zstd/literals_decoder.hpp"
#include "headrace/codec/zstd/sequences_decoder.hpp"

namespace headrace::codec::zstd {
namespace {

template <class Decoder>
HR_DEVICE void decode_segment(const Batch& batch, const Segment& segment,
                              typename Decoder::Shared& shared) {
  const u32 member = lane_index() % team_lanes;
  const Bytes input = input_of(batch.chunks[segment.chunk]);
  Decoder decoder(batch, segment, member, shared);
  Cursor cursor = segment.cursor;
  for (u32 left = segment.blocks; left > 0; --left) {
    Block block{};
    do {
      decoder.pass(block);
      read_block(input, cursor, block);
    } while (!block.is_entropy_coded());
    const bool lacks_tables = any_in_team(!decoder.load_tables(block));
    const bool failed = any_in_team(lacks_tables || !decoder.decode(block));
    if (failed) return report(batch.statuses + segment.chunk, Status::corrupt);
    decoder.pass(block);
  }
}

struct Entropy {
  using Args = Batch;
  union Shared {
    SequencesDecoder::Shared sequences[tuning::segments_per_warp];
    LiteralsDecoder::Shared literals[tuning::segments_per_warp];
  };
  static constexpr u32 threads = warp_lanes;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const u32 team = lane_index() / team_lanes;
    const u64 segments = batch.counters[batch.round].segments;
    const u64 places = round_up(segments, u64{tuning::segments_per_warp});
    const u64 place = u64{block_index()} * tuning::segments_per_warp + team;
    const u64 index = place < places ? place : place - places;
    if (team >= tuning::segments_per_warp || index >= segments) return;
    const Segment& segment =
        batch.segments[batch.round == 0 ? index : batch.segment_capacity - 1 - index];
    if (place < places) {
      decode_segment<SequencesDecoder>(batch, segment, shared.sequences[team]);
    } else {
      decode_segment<LiteralsDecoder>(batch, segment, shared.literals[team]);
    }
  }
};

}  // namespace

HR_BLOCK_KERNEL(zstd_entropy_kernel, Entropy);

}  // namespace headrace::codec::zstd
