#include "headrace/codec/common/unbuilt.hpp"
#include "headrace/codec/snappy/kernels.hpp"

namespace headrace::codec {
namespace {

class Snappy final : public Unbuilt {
 public:
  [[nodiscard]] std::size_t decompress_scratch_bytes(const BatchShape& /*shape*/) const override {
    return 0;
  }

  void decompress(Stream& stream, const BatchShape& shape, const Chunk* chunks, Status* statuses,
                  void* /*scratch*/) const override {
    launch(stream, snappy::snappy_decode_kernel, static_cast<i64>(shape.chunks),
           {chunks, statuses});
  }
};

}  // namespace

const Codec& snappy_codec() {
  static const Snappy codec;
  return codec;
}

}  // namespace headrace::codec
