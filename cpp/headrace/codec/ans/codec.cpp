#include "headrace/codec/ans/format.hpp"
#include "headrace/codec/ans/kernels.hpp"
#include "headrace/codec/formats.hpp"
#include "headrace/codec/pieces/framed_codec.hpp"

namespace headrace::codec {

const Codec& ans_codec() {
  static const pieces::FramedCodec codec(ans::frame(), ans::ans_encode_kernel,
                                         ans::ans_decode_kernel);
  return codec;
}

}  // namespace headrace::codec
