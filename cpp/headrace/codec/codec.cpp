#include "headrace/codec/codec.hpp"

#include "headrace/codec/formats.hpp"
#include "headrace/device/error.hpp"

namespace headrace::codec {

const Codec& codec_of(Format format) {
  switch (format) {
    case Format::lz4: return lz4_codec();
    case Format::snappy: return snappy_codec();
    case Format::deflate: return deflate_codec();
    case Format::gzip: return gzip_codec();
    case Format::zlib: return zlib_codec();
    case Format::zstd: return zstd_codec();
    case Format::gdeflate: return gdeflate_codec();
    case Format::cascaded: return cascaded_codec();
    case Format::ans: return ans_codec();
  }
  fail(ErrorKind::internal, "unknown compression format ", static_cast<int>(format));
}

const char* describe(Status status) {
  switch (status) {
    case Status::ok: return "no error";
    case Status::truncated: return "the compressed data ends early";
    case Status::corrupt: return "the compressed data is corrupt";
    case Status::wrong_size: return "the data does not decompress to its stated size";
    case Status::wrong_checksum: return "the decompressed data does not match its checksum";
    case Status::needs_dictionary:
      return "the data was compressed with a dictionary, which is not supported";
    case Status::too_large: return "the compressed or decompressed data is 2 GiB or larger";
    case Status::no_room: return "the output buffer is smaller than the largest compressed size";
  }
  return "unknown status";
}

}  // namespace headrace::codec
