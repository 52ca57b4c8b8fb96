#include "headrace/codec/deflate/planning.hpp"
#include "headrace/codec/formats.hpp"
#include "headrace/codec/gdeflate/kernels.hpp"

namespace headrace::codec {
namespace {

class Gdeflate final : public Codec {
 public:
  [[nodiscard]] u64 compress_bound(u64 input_bytes) const override {
    return gdeflate::stream_bound(input_bytes);
  }

  [[nodiscard]] std::size_t compress_scratch_bytes(const BatchShape& shape) const override {
    return deflate::planning_scratch_bytes(shape);
  }

  void compress(Stream& stream, const BatchShape& shape, const CompressOptions& options,
                const Chunk* chunks, u32* sizes, Status* statuses, void* scratch) const override {
    deflate::PlannedBatch batch{chunks, shape.chunks, {},      {}, deflate::Dialect::gdeflate,
                                {},     sizes,        statuses};
    plan_blocks(stream, shape, options, scratch, batch);
    launch(stream, gdeflate::gdeflate_write_kernel, static_cast<i64>(shape.chunks), batch);
  }

  void measure(Stream& stream, u64 count, const Chunk* chunks, u32* sizes,
               Status* statuses) const override {
    launch(stream, gdeflate::gdeflate_measure_kernel, static_cast<i64>(count),
           {chunks, sizes, statuses});
  }

  [[nodiscard]] std::size_t decompress_scratch_bytes(const BatchShape& /*shape*/) const override {
    return 0;
  }

  void decompress(Stream& stream, const BatchShape& shape, const Chunk* chunks, Status* statuses,
                  void* /*scratch*/) const override {
    launch(stream, gdeflate::gdeflate_decode_kernel, static_cast<i64>(shape.chunks),
           {chunks, nullptr, statuses});
  }
};

}  // namespace

const Codec& gdeflate_codec() {
  static const Gdeflate codec;
  return codec;
}

}  // namespace headrace::codec
