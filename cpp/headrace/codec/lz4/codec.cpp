#include "headrace/codec/common/unbuilt.hpp"

namespace headrace::codec {

const Codec& lz4_codec() {
  static const Unbuilt codec;
  return codec;
}

}  // namespace headrace::codec
