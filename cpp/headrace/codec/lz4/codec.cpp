#include "headrace/codec/common/byte_codec.hpp"
#include "headrace/codec/formats.hpp"
#include "headrace/codec/lz4/format.hpp"
#include "headrace/codec/lz4/kernels.hpp"

namespace headrace::codec {

const Codec& lz4_codec() {
  constexpr MatchRules rules{.min_length = lz4::min_match,
                             .max_offset = 65535,
                             .end_literals = lz4::last_literals,
                             .end_margin = lz4::last_match_distance - 1,
                             .prices_offsets = false};
  static const ByteCodec codec({lz4::compress_bound, rules, &lz4::lz4_encode_kernel,
                                &lz4::lz4_measure_kernel, &lz4::lz4_decode_kernel});
  return codec;
}

}  // namespace headrace::codec
