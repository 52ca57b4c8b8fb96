#include "headrace/codec/common/unbuilt.hpp"

namespace headrace::codec {

const Codec& deflate_codec() {
  static const Unbuilt codec;
  return codec;
}

const Codec& gzip_codec() {
  static const Unbuilt codec;
  return codec;
}

const Codec& zlib_codec() {
  static const Unbuilt codec;
  return codec;
}

}  // namespace headrace::codec
