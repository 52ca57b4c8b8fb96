// The codec of a format that writes its matches as whole bytes, with no entropy coding.
#pragma once

#include "headrace/codec/codec.hpp"
#include "headrace/codec/common/byte_kernels.hpp"

namespace headrace::codec {

struct ByteFormat {
  u64 (*bound)(u64 input_bytes);
  MatchRules rules;
  const Kernel<ByteEncoding>* encode;
  const Kernel<ByteMeasuring>* measure;
  const Kernel<ByteDecoding>* decode;
};

class ByteCodec final : public Codec {
 public:
  explicit ByteCodec(const ByteFormat& format) : format_(format) {}

  [[nodiscard]] u64 compress_bound(u64 input_bytes) const override {
    return format_.bound(input_bytes);
  }

  [[nodiscard]] std::size_t compress_scratch_bytes(const BatchShape& shape) const override {
    if (shape.chunks == 0) return 0;
    ScratchLayout scratch;
    take_match_lists(scratch, shape);
    return scratch.bytes();
  }

  void compress(Stream& stream, const BatchShape& shape, const CompressOptions& options,
                const Chunk* chunks, u32* sizes, Status* statuses, void* scratch) const override {
    if (shape.chunks == 0) return;
    ScratchLayout layout(scratch);
    const MatchLists lists = take_match_lists(layout, shape);
    find_matches(stream, shape, options, format_.rules, chunks, lists);
    launch(stream, *format_.encode, static_cast<i64>(shape.chunks),
           {chunks, sizes, statuses, lists});
  }

  void measure(Stream& stream, u64 count, const Chunk* chunks, u32* sizes,
               Status* statuses) const override {
    launch(stream, *format_.measure, static_cast<i64>(count), {chunks, sizes, statuses});
  }

  [[nodiscard]] std::size_t decompress_scratch_bytes(const BatchShape& /*shape*/) const override {
    return 0;
  }

  void decompress(Stream& stream, const BatchShape& shape, const Chunk* chunks, Status* statuses,
                  void* /*scratch*/) const override {
    launch(stream, *format_.decode, static_cast<i64>(shape.chunks), {chunks, statuses});
  }

 private:
  ByteFormat format_;
};

}  // namespace headrace::codec
