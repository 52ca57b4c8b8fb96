#include "tests/codec/deflate_reference.hpp"

#include <libdeflate.h>

#include "tests/codec/reference.hpp"

namespace headrace::codec {
namespace {

int window_bits(Format format) {
  if (format == Format::deflate) return -MAX_WBITS;
  return format == Format::zlib ? MAX_WBITS : 16 + MAX_WBITS;
}

Bytef* bytes_of(const std::string& text) {
  return reinterpret_cast<Bytef*>(const_cast<char*>(text.data()));
}

template <Format format>
std::optional<std::string> decode_with_zlib(const Input& input) {
  std::string output(input.output_bytes + 1, '\0');
  z_stream stream{};
  EXPECT_EQ(inflateInit2(&stream, window_bits(format)), Z_OK);
  stream.next_in = bytes_of(input.bytes);
  stream.avail_in = static_cast<uInt>(input.bytes.size());
  stream.next_out = bytes_of(output);
  stream.avail_out = static_cast<uInt>(output.size());
  int result = inflate(&stream, Z_FINISH);
  while (format == Format::gzip && result == Z_STREAM_END && stream.avail_in > 0) {
    if (input.bytes.find_first_not_of('\0', input.bytes.size() - stream.avail_in) ==
        std::string::npos) {
      stream.avail_in = 0;  // Padding, as gzip itself allows.
      break;
    }
    inflateReset(&stream);
    result = inflate(&stream, Z_FINISH);
  }
  inflateEnd(&stream);
  if (result != Z_STREAM_END || stream.avail_in != 0 || stream.avail_out != 1) return std::nullopt;
  output.pop_back();
  return output;
}

template <Format format>
std::string compress_with_zlib(const std::string& data, bool best) {
  return zlib_compress(format, data, {.level = best ? Z_BEST_COMPRESSION : Z_DEFAULT_COMPRESSION});
}

HR_TEST_FORMAT(Deflate, .format = Format::deflate, .decode = decode_with_zlib<Format::deflate>,
               .compress = compress_with_zlib<Format::deflate>);
HR_TEST_FORMAT(Zlib, .format = Format::zlib, .decode = decode_with_zlib<Format::zlib>,
               .compress = compress_with_zlib<Format::zlib>);
HR_TEST_FORMAT(Gzip, .format = Format::gzip, .decode = decode_with_zlib<Format::gzip>,
               .compress = compress_with_zlib<Format::gzip>);

}  // namespace

std::string zlib_compress(Format format, const std::string& data, const ZlibOptions& options) {
  z_stream stream{};
  EXPECT_EQ(deflateInit2(&stream, options.level, Z_DEFLATED, window_bits(format),
                         options.memory_level, options.strategy),
            Z_OK);
  if (options.header != nullptr) deflateSetHeader(&stream, options.header);
  std::string output(2 * data.size() + 4096, '\0');
  stream.next_in = bytes_of(data);
  stream.next_out = bytes_of(output);
  stream.avail_out = static_cast<uInt>(output.size());
  while (options.flush_every != 0 && data.size() - stream.total_in > options.flush_every) {
    stream.avail_in = static_cast<uInt>(options.flush_every);
    if (::deflate(&stream, options.flush) != Z_OK) break;
  }
  stream.avail_in = static_cast<uInt>(data.size() - stream.total_in);
  EXPECT_EQ(::deflate(&stream, Z_FINISH), Z_STREAM_END);
  output.resize(stream.total_out);
  deflateEnd(&stream);
  return output;
}

std::string libdeflate_compress(const std::string& data, int level) {
  libdeflate_compressor* compressor = libdeflate_alloc_compressor(level);
  std::string output(libdeflate_deflate_compress_bound(compressor, data.size()), '\0');
  output.resize(libdeflate_deflate_compress(compressor, data.data(), data.size(), output.data(),
                                            output.size()));
  libdeflate_free_compressor(compressor);
  return output;
}

}  // namespace headrace::codec
