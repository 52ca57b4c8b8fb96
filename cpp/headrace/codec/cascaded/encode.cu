// A block compresses a chunk in rounds. Each warp plans and packs a tile in shared memory, and one
// barrier tells it where the tile goes.
#include "headrace/codec/cascaded/kernels.hpp"
#include "headrace/codec/cascaded/tile_packer.hpp"
#include "headrace/codec/cascaded/tuning.hpp"

namespace headrace::codec::cascaded {
namespace {

struct EncoderSpace {
  Words4 input[tile_bytes / pieces::vector_bytes];
  Words4 packed[tile_bytes / pieces::vector_bytes];
};

struct EncodeShared {
  EncoderSpace spaces[encoder_warps];
  u32 sizes[2][encoder_warps];  // Rounds alternate, since a warp may be one ahead of another.
};

// The smallest header and one value leave nothing to gain below this.
constexpr u32 least_packed_content = 8;

class TileEncoder {
 public:
  HR_DEVICE TileEncoder(EncoderSpace& space, u32 element_bytes)
      : space_(space),
        has_hint_(element_bytes <= 8 && count_ones(element_bytes) == 1),
        width_log_(has_hint_ ? highest_bit(element_bytes) : 0) {}

  // Leaves the tile in the space: packed, or as its input if that is no longer.
  HR_DEVICE Bytes encode(const u8* input, u32 content_bytes) {
    stage(input, content_bytes);
    const Bytes stored{reinterpret_cast<const u8*>(space_.input), content_bytes};
    if (content_bytes < least_packed_content) return stored;
    if (!has_hint_) update_width(lesser(content_bytes, width_sample_bytes));
    const Plan plan = plan_tile(space_.input, content_bytes, width_log_);
    if (plan.layout.bytes() >= content_bytes) return stored;
    TilePacker(plan, space_.input, space_.packed).pack();
    return {reinterpret_cast<const u8*>(space_.packed), plan.layout.bytes()};
  }

 private:
  HR_DEVICE void stage(const u8* input, u32 bytes) {
    sync_warp();
    if (misalignment(input, pieces::vector_bytes) == 0) {
      pieces::stage_vectors(space_.input, input, bytes);
      return;
    }
    pieces::copy_by_warp(reinterpret_cast<u8*>(space_.input), input, bytes);
    sync_warp();
  }

  // Headers do not count, since they weigh more in a sample than in a tile. Of equals the widest is
  // the fastest. A sample that packs to nothing says little, so then the next tile gives another.
  HR_DEVICE void update_width(u32 sample_bytes) {
    if (tiles_until_sample_ > 0) {
      tiles_until_sample_ -= 1;
      return;
    }
    u32 least = ~0U;
    HR_UNROLL
    for (u32 width_log = 0; width_log < 4; ++width_log) {
      const TileLayout layout = plan_tile(space_.input, sample_bytes, width_log).layout;
      const u32 bytes = layout.bytes() - layout.tail_at();
      if (bytes <= least) width_log_ = width_log;
      least = lesser(least, bytes);
    }
    if (least > 0) tiles_until_sample_ = tiles_per_width_sample - 1;
  }

  EncoderSpace& space_;
  bool has_hint_;
  u32 width_log_;
  u32 tiles_until_sample_ = 0;
};

HR_DEVICE u32 encode_chunk(const Chunk& chunk, u32 element_bytes, EncodeShared& shared) {
  const Bytes input = input_of(chunk);
  u8* output = in_global_memory(chunk.output);
  const u32 tiles = frame().piece_count(input.size);
  if (thread_index() == 0) frame().write_header(output, input.size);
  TileEncoder encoder(shared.spaces[warp_index()], element_bytes);
  u32 written = pieces::entry_position(tiles);
  for (u32 round = 0; round * encoder_warps < tiles; ++round) {
    const u32 tile = round * encoder_warps + warp_index();
    const u32 ahead = (tile + encoder_warps) * tile_bytes + lane_index() * tile_bytes / warp_lanes;
    if (ahead < input.size) pieces::prefetch(input.data + ahead);
    Bytes encoded{};
    if (tile < tiles) {
      encoded =
          encoder.encode(input.data + tile * tile_bytes, frame().content_of(tile, input.size));
    }
    u32(&sizes)[encoder_warps] = shared.sizes[round % 2];
    if (lane_index() == 0) sizes[warp_index()] = encoded.size;
    sync_block();
    u32 at = written;
    HR_UNROLL
    for (u32 warp = 0; warp < encoder_warps; ++warp) {
      if (warp < warp_index()) at += sizes[warp];
      written += sizes[warp];
    }
    if (tile >= tiles) break;
    if (lane_index() == 0) pieces::write_entry(output, tile, encoded.size);
    pieces::copy_by_warp(output + at, encoded.data, encoded.size);
  }
  return written;
}

struct Encode {
  using Args = pieces::EncodeBatch;
  using Shared = EncodeShared;
  static constexpr u32 threads = encoder_warps * warp_lanes;
  static constexpr int min_blocks = encoders_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const u32 index = block_index();
    const Chunk chunk = batch.chunks[index];
    const Status status = frame().check_for_encoding(chunk);
    const u32 bytes = status == Status::ok ? encode_chunk(chunk, batch.element_bytes, shared) : 0;
    if (thread_index() == 0) {
      pieces::finish_encoding(status, bytes, batch.sizes[index], batch.statuses[index]);
    }
  }
};

}  // namespace

HR_BLOCK_KERNEL(cascaded_encode_kernel, Encode);

}  // namespace headrace::codec::cascaded
