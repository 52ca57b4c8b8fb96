#include "headrace/codec/common/scratch_layout.hpp"
#include "headrace/codec/common/unbuilt.hpp"
#include "headrace/codec/zstd/kernels.hpp"

namespace headrace::codec {
namespace {

u64 max_segments(const BatchShape& shape) {
  return shape.output_bytes / zstd::output_bytes_per_segment + shape.chunks * zstd::spare_segments;
}

zstd::Batch lay_out(ScratchLayout& scratch, const BatchShape& shape, const Chunk* chunks,
                    Status* statuses) {
  const u64 max_sequences = shape.output_bytes / zstd::min_match_bytes;
  return {chunks,
          statuses,
          scratch.take<zstd::Counters>(1),
          scratch.take<zstd::ChunkPlan>(shape.chunks),
          scratch.take<zstd::Segment>(max_segments(shape)),
          scratch.take<u16>(max_sequences),
          scratch.take<u8>(max_sequences)};
}

class Zstd final : public Unbuilt {
 public:
  [[nodiscard]] std::size_t decompress_scratch_bytes(const BatchShape& shape) const override {
    if (shape.chunks == 0) return 0;
    ScratchLayout scratch;
    lay_out(scratch, shape, nullptr, nullptr);
    return scratch.bytes();
  }

  void decompress(Stream& stream, const BatchShape& shape, const Chunk* chunks, Status* statuses,
                  void* scratch) const override {
    if (shape.chunks == 0) return;
    ScratchLayout layout(scratch);
    const zstd::Batch batch = lay_out(layout, shape, chunks, statuses);
    const u64 warps = divide_up(max_segments(shape), u64{tuning::segments_per_warp});
    stream.fill(batch.counters, 0, sizeof(zstd::Counters));
    launch(stream, zstd::zstd_plan_kernel, static_cast<i64>(shape.chunks), batch);
    launch(stream, zstd::zstd_entropy_kernel, static_cast<i64>(2 * warps), batch);
    launch(stream, zstd::zstd_write_kernel, static_cast<i64>(shape.chunks), batch);
  }
};

}  // namespace

const Codec& zstd_codec() {
  static const Zstd codec;
  return codec;
}

}  // namespace headrace::codec
