// The codec of each format, which that format's folder defines.
#pragma once

#include "headrace/codec/codec.hpp"

namespace headrace::codec {

const Codec& lz4_codec();
const Codec& snappy_codec();
const Codec& deflate_codec();
const Codec& gzip_codec();
const Codec& zlib_codec();
const Codec& zstd_codec();
const Codec& gdeflate_codec();
const Codec& cascaded_codec();
const Codec& ans_codec();

}  // namespace headrace::codec
