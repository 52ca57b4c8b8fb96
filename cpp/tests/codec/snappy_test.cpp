// Snappy streams that the format allows and its usual writers never produce.
#include <gtest/gtest.h>

#include "tests/codec/harness.hpp"
#include "tests/codec/samples.hpp"

namespace headrace::codec {
namespace {

std::string varint(u64 value) {
  std::string bytes;
  for (; value >= 128; value >>= 7) bytes += static_cast<char>(value | 128);
  return bytes + static_cast<char>(value);
}

std::string literal_header(u64 length, u64 length_bytes) {
  if (length_bytes == 0) return little_endian((length - 1) << 2, 1);
  return little_endian((59 + length_bytes) << 2 | (length - 1) << 8, 1 + length_bytes);
}

std::string copy_element(u64 offset, u64 length, u64 offset_bytes) {
  if (offset_bytes == 1) {
    return little_endian(1 | (length - 4) << 2 | (offset >> 8) << 5 | offset << 8, 2);
  }
  const u64 type = offset_bytes == 2 ? 2 : 3;
  return little_endian(type | (length - 1) << 2 | offset << 8, 1 + offset_bytes);
}

struct Writer {
  void literal(const std::string& bytes, u64 length_bytes) {
    elements += literal_header(bytes.size(), length_bytes) + bytes;
    data += bytes;
  }

  void copy(u64 offset, u64 length, u64 offset_bytes) {
    elements += copy_element(offset, length, offset_bytes);
    append_match(data, offset, length);
  }

  [[nodiscard]] Example finish(const std::string& name) const {
    return {name, varint(data.size()) + elements, data};
  }

  std::string elements;
  std::string data;
};

TEST(Snappy, DecodesEveryEncodingWithMatchesAcross64KiB) {
  Random random(1);
  std::vector<Example> examples;
  for (const unsigned literal_bits : {0U, 3U, 6U, 11U, 15U}) {
    Writer writer;
    while (writer.data.size() < 150'000) {
      const u64 length = 1 + any_magnitude(random, literal_bits);
      const u64 least_bytes = length <= 60 ? 0 : length <= 256 ? 1 : 2;
      writer.literal(sample("noise", length, random), least_bytes + random() % (5 - least_bytes));
      for (u64 copies = random() % 4; copies > 0; --copies) {
        const u64 bytes = u64{1} << random() % 3;
        const u64 reach = bytes == 1 ? 2047 : bytes == 2 ? 65535 : ~u64{0};
        const u64 offset = 1 + any_magnitude(random, 20) % std::min(reach, writer.data.size());
        writer.copy(offset, bytes == 1 ? 4 + random() % 8 : 1 + random() % 64, bytes);
      }
    }
    examples.push_back(writer.finish("literals of " + std::to_string(literal_bits) + " bits"));
  }
  expect_decodes(Format::snappy, examples);
}

TEST(Snappy, DecodesTheDensestStreams) {
  Writer literals;
  Writer copies;
  copies.literal("abc", 0);
  for (int i = 0; i < 10'000; ++i) {
    literals.literal(std::string(1, static_cast<char>(i * 7)), 0);
    copies.copy(3, 4, 1);
  }
  expect_decodes(Format::snappy, {literals.finish("literals"), copies.finish("copies")});
}

TEST(Snappy, IsNotMisledByLiteralsThatLookLikeElements) {
  Random random(2);
  const std::string decoy = snappy_compress(sample("prices", 60'000, random));
  Writer writer;
  for (std::size_t at = 0; at < decoy.size(); at += 700) writer.literal(decoy.substr(at, 700), 2);
  expect_decodes(Format::snappy, {writer.finish("decoy")});
}

TEST(Snappy, NamesWhatIsWrong) {
  const auto status = [](u64 size, const std::string& elements) {
    return status_of(Format::snappy, varint(size) + elements, size);
  };
  const std::string abc = literal_header(3, 0) + "abc";
  EXPECT_EQ(status(7, abc + copy_element(3, 4, 1)), Status::ok);
  EXPECT_EQ(status(7, abc + copy_element(0, 4, 1)), Status::corrupt);
  EXPECT_EQ(status(7, abc + copy_element(4, 4, 2)), Status::corrupt);
  EXPECT_EQ(status(7, abc + copy_element(0x80000001, 4, 4)), Status::corrupt);
  EXPECT_EQ(status(4, copy_element(1, 4, 1)), Status::corrupt);
  EXPECT_EQ(status(6, abc + copy_element(3, 4, 1)), Status::wrong_size);
  EXPECT_EQ(status(3, abc + abc), Status::wrong_size);
  EXPECT_EQ(status(1999, literal_header(2000, 2) + std::string(2000, 'x')), Status::wrong_size);
  EXPECT_EQ(status(3, literal_header(u64{1} << 32, 4) + abc), Status::truncated);
  EXPECT_EQ(status(6, abc + literal_header(u64{1} << 32, 4) + abc), Status::truncated);
  EXPECT_EQ(status_of(Format::snappy, "", 0), Status::truncated);
  EXPECT_EQ(status_of(Format::snappy, std::string(6, '\x80'), 0), Status::corrupt);
  EXPECT_EQ(status_of(Format::snappy, varint((u64{1} << 32) + 3) + abc, 3), Status::wrong_size);
}

}  // namespace
}  // namespace headrace::codec
