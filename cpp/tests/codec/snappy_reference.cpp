#include <snappy.h>

#include "tests/codec/reference.hpp"

namespace headrace::codec {
namespace {

std::optional<std::string> libsnappy_decode(const Input& input) {
  const std::string& bytes = input.bytes;
  std::string output(input.output_bytes, '\0');
  std::size_t size = 0;
  const bool valid = ::snappy::GetUncompressedLength(bytes.data(), bytes.size(), &size) &&
                     size == output.size() &&
                     ::snappy::RawUncompress(bytes.data(), bytes.size(), output.data());
  return valid ? std::optional(output) : std::nullopt;
}

std::string libsnappy_compress(const std::string& data, bool /*best*/) {
  return snappy_compress(data);
}

HR_TEST_FORMAT(Snappy, .format = Format::snappy, .decode = libsnappy_decode,
               .compress = libsnappy_compress);

}  // namespace

std::string snappy_compress(const std::string& data) {
  std::string compressed;
  ::snappy::Compress(data.data(), data.size(), &compressed);
  return compressed;
}

}  // namespace headrace::codec
