#include "headrace/codec/deflate/kernels.hpp"
#include "headrace/codec/deflate/planning.hpp"
#include "headrace/codec/formats.hpp"

namespace headrace::codec {
namespace deflate {
namespace {

class Deflate final : public Codec {
 public:
  explicit Deflate(Framing framing) : framing_(framing) {}

  [[nodiscard]] u64 compress_bound(u64 input_bytes) const override {
    return stream_bound(input_bytes, framing_);
  }

  [[nodiscard]] std::size_t compress_scratch_bytes(const BatchShape& shape) const override {
    return planning_scratch_bytes(shape);
  }

  void compress(Stream& stream, const BatchShape& shape, const CompressOptions& options,
                const Chunk* chunks, u32* sizes, Status* statuses, void* scratch) const override {
    PlannedBatch batch{chunks, shape.chunks, {}, {}, Dialect::deflate, framing_, sizes, statuses};
    plan_blocks(stream, shape, options, scratch, batch);
    launch(stream, deflate_frame_kernel, static_cast<i64>(shape.chunks), batch);
    launch(stream, deflate_write_kernel, static_cast<i64>(max_segments(shape)), batch);
  }

  void measure(Stream& stream, u64 count, const Chunk* chunks, u32* sizes,
               Status* statuses) const override {
    launch(stream, deflate_measure_kernel, static_cast<i64>(count),
           {chunks, sizes, statuses, framing_});
  }

  [[nodiscard]] std::size_t decompress_scratch_bytes(const BatchShape& /*shape*/) const override {
    return 0;
  }

  void decompress(Stream& stream, const BatchShape& shape, const Chunk* chunks, Status* statuses,
                  void* /*scratch*/) const override {
    launch(stream, deflate_decode_kernel, static_cast<i64>(shape.chunks),
           {chunks, nullptr, statuses, framing_});
  }

 private:
  Framing framing_;
};

}  // namespace
}  // namespace deflate

const Codec& deflate_codec() {
  static const deflate::Deflate codec(deflate::Framing::raw);
  return codec;
}

const Codec& gzip_codec() {
  static const deflate::Deflate codec(deflate::Framing::gzip);
  return codec;
}

const Codec& zlib_codec() {
  static const deflate::Deflate codec(deflate::Framing::zlib);
  return codec;
}

}  // namespace headrace::codec
