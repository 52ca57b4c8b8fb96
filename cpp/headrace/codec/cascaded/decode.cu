// A block decodes a chunk. Its warps take the tiles in turn, and find them through the directory
// without waiting for each other.
#include "headrace/codec/cascaded/kernels.hpp"
#include "headrace/codec/cascaded/tile_decoder.hpp"
#include "headrace/codec/cascaded/tuning.hpp"
#include "headrace/codec/container/summing_decoder.hpp"

namespace headrace::codec::cascaded {
namespace {

HR_DEVICE Status decode_own_tiles(const Chunk& chunk, DecoderSpace& space) {
  const Bytes input = input_of(chunk);
  const u32 tiles = frame().piece_count(chunk.output_bytes);
  u32 round_at = pieces::entry_position(tiles);
  for (u32 first = 0; first < tiles; first += decoder_warps) {
    const u32 lane = lane_index();
    const bool has_entry = lane < decoder_warps && first + lane < tiles;
    const u32 entry = has_entry ? pieces::read_entry(input.data, first + lane) : 0;
    const u32 at = round_at + pieces::sum_of_lanes(lane < warp_index() ? entry : 0);
    const u32 bytes = shuffle(entry, warp_index());
    round_at += pieces::sum_of_lanes(entry);
    if (round_at > input.size) return Status::truncated;
    const u32 tile = first + warp_index();
    if (tile >= tiles) break;

    const u32 content_bytes = frame().content_of(tile, chunk.output_bytes);
    u8* output = in_global_memory(chunk.output) + tile * tile_bytes;
    if (bytes == content_bytes) {
      pieces::copy_by_warp(output, input.data + at, bytes);
    } else if (bytes > content_bytes ||
               !TileDecoder(space).decode(input.data + at, bytes, output, content_bytes)) {
      return Status::corrupt;
    }
  }
  return round_at == input.size ? Status::ok : Status::corrupt;
}

struct Decode {
  using Args = pieces::DecodeBatch;
  struct Shared {
    DecoderSpace spaces[decoder_warps];
    Status statuses[decoder_warps];
  };
  static constexpr u32 threads = decoder_warps * warp_lanes;
  static constexpr int min_blocks = decoders_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const Chunk chunk = batch.chunks[block_index()];
    Status status = frame().check_for_decoding(chunk);
    if (status == Status::ok) status = decode_own_tiles(chunk, shared.spaces[warp_index()]);
    if (lane_index() == 0) shared.statuses[warp_index()] = status;
    sync_block();
    if (thread_index() != 0) return;
    for (const Status other : shared.statuses) status = greater(status, other);
    batch.statuses[block_index()] = status;
  }
};

}  // namespace

HR_BLOCK_KERNEL(cascaded_decode_kernel, Decode);
HR_BLOCK_KERNEL(cascaded_summing_decode_kernel, container::Summing<Decode>);

}  // namespace headrace::codec::cascaded
