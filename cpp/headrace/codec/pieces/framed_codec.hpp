// What the codecs of framed pieces share: the bound, `measure`, and needing no scratch.
#pragma once

#include "headrace/codec/codec.hpp"
#include "headrace/codec/pieces/kernels.hpp"

namespace headrace::codec::pieces {

class FramedCodec final : public Codec {
 public:
  // Both kernels take a block per chunk.
  FramedCodec(Frame frame, const Kernel<EncodeBatch>& encode, const Kernel<DecodeBatch>& decode)
      : frame_(frame), encode_(encode), decode_(decode) {}

  [[nodiscard]] u64 compress_bound(u64 input_bytes) const override {
    return frame_.bound(input_bytes);
  }

  [[nodiscard]] std::size_t compress_scratch_bytes(const BatchShape& /*shape*/) const override {
    return 0;
  }

  void compress(Stream& stream, const BatchShape& shape, const CompressOptions& options,
                const Chunk* chunks, u32* sizes, Status* statuses,
                void* /*scratch*/) const override {
    launch(stream, encode_, static_cast<i64>(shape.chunks),
           {chunks, sizes, statuses, options.element_bytes});
  }

  void measure(Stream& stream, u64 count, const Chunk* chunks, u32* sizes,
               Status* statuses) const override {
    launch(stream, frame_measure_kernel, static_cast<i64>(count),
           {frame_, chunks, sizes, statuses});
  }

  [[nodiscard]] std::size_t decompress_scratch_bytes(const BatchShape& /*shape*/) const override {
    return 0;
  }

  void decompress(Stream& stream, const BatchShape& shape, const Chunk* chunks, Status* statuses,
                  void* /*scratch*/) const override {
    launch(stream, decode_, static_cast<i64>(shape.chunks), {chunks, statuses});
  }

 private:
  Frame frame_;
  const Kernel<EncodeBatch>& encode_;
  const Kernel<DecodeBatch>& decode_;
};

}  // namespace headrace::codec::pieces
