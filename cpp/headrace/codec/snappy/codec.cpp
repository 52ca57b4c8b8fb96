#include "headrace/codec/common/byte_codec.hpp"
#include "headrace/codec/formats.hpp"
#include "headrace/codec/snappy/kernels.hpp"

namespace headrace::codec {

const Codec& snappy_codec() {
  constexpr MatchRules rules{.min_length = 4,
                             .max_offset = 65535,
                             .end_literals = 0,
                             .end_margin = 0,
                             .prices_offsets = false};
  static const ByteCodec codec({snappy::compress_bound, rules, &snappy::snappy_encode_kernel,
                                &snappy::snappy_measure_kernel, &snappy::snappy_decode_kernel});
  return codec;
}

}  // namespace headrace::codec
