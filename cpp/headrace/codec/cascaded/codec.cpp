#include "headrace/codec/cascaded/format.hpp"
#include "headrace/codec/cascaded/kernels.hpp"
#include "headrace/codec/formats.hpp"
#include "headrace/codec/pieces/framed_codec.hpp"

namespace headrace::codec {

const Codec& cascaded_codec() {
  static const pieces::FramedCodec codec(cascaded::frame(), cascaded::cascaded_encode_kernel,
                                         cascaded::cascaded_decode_kernel);
  return codec;
}

}  // namespace headrace::codec
