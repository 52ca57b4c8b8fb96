#include "headrace/codec/common/scratch_layout.hpp"
#include "headrace/codec/formats.hpp"
#include "headrace/codec/zstd/encode/kernels.hpp"
#include "headrace/codec/zstd/encode/tuning.hpp"
#include "headrace/codec/zstd/kernels.hpp"

namespace headrace::codec {
namespace {

u64 max_sequences(const BatchShape& shape) { return shape.output_bytes / zstd::min_match_bytes; }

// Leaving out one part in 64 more than pays for the rest of the scratch. The first round takes all
// that fits but for less than one chunk, so the second has at most that part to take.
u64 record_capacity(const BatchShape& shape) {
  const u64 most = max_sequences(shape);
  return lesser(most, most - most / 64 + shape.largest_output / zstd::min_match_bytes);
}

zstd::Batch lay_out_decoding(ScratchLayout& scratch, const BatchShape& shape) {
  zstd::Batch batch{};
  batch.segment_capacity =
      shape.output_bytes / zstd::output_bytes_per_segment + shape.chunks * zstd::spare_segments;
  batch.record_capacity = record_capacity(shape);
  batch.counters = scratch.take<zstd::Counters>(zstd::max_rounds);
  batch.plans = scratch.take<zstd::ChunkPlan>(shape.chunks);
  batch.segments = scratch.take<zstd::Segment>(batch.segment_capacity);
  batch.records_low = scratch.take<u16>(batch.record_capacity);
  batch.records_high = scratch.take<u8>(batch.record_capacity);
  return batch;
}

u64 max_tasks(const BatchShape& shape) {
  return lesser(shape.chunks + shape.input_bytes / segment_bytes,
                shape.chunks * divide_up<u64>(shape.largest_input, segment_bytes));
}

u64 encoders(const BatchShape& shape) {
  return lesser(max_tasks(shape), zstd::encoder_tuning::max_encoders);
}

zstd::EncodeBatch lay_out_encoding(ScratchLayout& scratch, const BatchShape& shape) {
  zstd::EncodeBatch batch{};
  batch.area_bytes = zstd::area_bytes_for(shape.largest_input);
  batch.lists = take_match_lists(scratch, shape);
  batch.counters = scratch.take<zstd::TaskCounters>(1);
  batch.tasks = scratch.take<zstd::SegmentTask>(max_tasks(shape));
  batch.areas = scratch.take<u8>(encoders(shape) * zstd::areas_per_encoder * batch.area_bytes);
  return batch;
}

class Zstd final : public Codec {
 public:
  [[nodiscard]] u64 compress_bound(u64 input_bytes) const override {
    return zstd::frame_bound(input_bytes);
  }

  [[nodiscard]] std::size_t compress_scratch_bytes(const BatchShape& shape) const override {
    if (shape.chunks == 0) return 0;
    ScratchLayout scratch;
    lay_out_encoding(scratch, shape);
    return scratch.bytes();
  }

  void compress(Stream& stream, const BatchShape& shape, const CompressOptions& options,
                const Chunk* chunks, u32* sizes, Status* statuses, void* scratch) const override {
    if (shape.chunks == 0) return;
    ScratchLayout layout(scratch);
    zstd::EncodeBatch batch = lay_out_encoding(layout, shape);
    batch.chunks = chunks;
    batch.sizes = sizes;
    batch.statuses = statuses;
    const MatchRules rules{
        .min_length = 4, .max_offset = segment_bytes - 1, .end_literals = 0, .end_margin = 0};
    find_matches(stream, shape, options, rules, chunks, batch.lists);
    stream.fill(batch.counters, 0, sizeof(zstd::TaskCounters));
    launch(stream, zstd::zstd_start_frames_kernel, static_cast<i64>(shape.chunks), batch);
    launch(stream, zstd::zstd_encode_kernel, static_cast<i64>(encoders(shape)), batch);
    if (shape.largest_input > segment_bytes) {
      launch(stream, zstd::zstd_close_gaps_kernel, static_cast<i64>(shape.chunks), batch);
    }
  }

  void measure(Stream& stream, u64 count, const Chunk* chunks, u32* sizes,
               Status* statuses) const override {
    const u64 warps = divide_up(count, u64{tuning::segments_per_warp});
    launch(stream, zstd::zstd_measure_kernel, static_cast<i64>(warps),
           {chunks, sizes, statuses, count});
  }

  [[nodiscard]] std::size_t decompress_scratch_bytes(const BatchShape& shape) const override {
    if (shape.chunks == 0) return 0;
    ScratchLayout scratch;
    lay_out_decoding(scratch, shape);
    return scratch.bytes();
  }

  void decompress(Stream& stream, const BatchShape& shape, const Chunk* chunks, Status* statuses,
                  void* scratch) const override {
    if (shape.chunks == 0) return;
    ScratchLayout layout(scratch);
    zstd::Batch batch = lay_out_decoding(layout, shape);
    batch.chunks = chunks;
    batch.statuses = statuses;
    const u64 warps = divide_up(batch.segment_capacity, u64{tuning::segments_per_warp});
    const u32 rounds = batch.record_capacity < max_sequences(shape) ? zstd::max_rounds : 1;
    stream.fill(batch.counters, 0, zstd::max_rounds * sizeof(zstd::Counters));
    launch(stream, zstd::zstd_plan_kernel, static_cast<i64>(shape.chunks), batch);
    for (; batch.round < rounds; ++batch.round) {
      launch(stream, zstd::zstd_entropy_kernel, static_cast<i64>(2 * warps), batch);
      launch(stream, zstd::zstd_write_kernel, static_cast<i64>(shape.chunks), batch);
    }
  }
};

}  // namespace

const Codec& zstd_codec() {
  static const Zstd codec;
  return codec;
}

}  // namespace headrace::codec
