#include "headrace/codec/common/unbuilt.hpp"

namespace headrace::codec {

const Codec& ans_codec() {
  static const Unbuilt codec;
  return codec;
}

}  // namespace headrace::codec
