// LZ4 against liblz4, and blocks that the format allows and its usual writers never produce.
#include <gtest/gtest.h>
#include <lz4.h>
#include <lz4hc.h>

#include <algorithm>

#include "tests/codec/reference.hpp"

namespace headrace::codec {
namespace {

std::optional<std::string> liblz4_decode(const Input& input) {
  std::string output(input.output_bytes, '\0');
  const int size =
      LZ4_decompress_safe(input.bytes.data(), output.data(), static_cast<int>(input.bytes.size()),
                          static_cast<int>(output.size()));
  return size == static_cast<int>(output.size()) ? std::optional(output) : std::nullopt;
}

// Positive levels are those of LZ4 HC, and the others accelerate the fast compressor.
std::string compress_at(const std::string& data, int level) {
  const int size = static_cast<int>(data.size());
  const int room = LZ4_compressBound(size);
  std::string block(room, '\0');
  block.resize(level > 0 ? LZ4_compress_HC(data.data(), block.data(), size, room, level)
                         : LZ4_compress_fast(data.data(), block.data(), size, room, 1 - level));
  return block;
}

std::string liblz4_compress(const std::string& data, bool best) {
  return compress_at(data, best ? LZ4HC_CLEVEL_MAX : 0);
}

// liblz4 takes an offset of 0, and a block that is cut after any literals looks whole.
HR_TEST_FORMAT(Lz4, .format = Format::lz4, .decode = liblz4_decode, .compress = liblz4_compress,
               .is_lenient = true, .has_vague_statuses = true);

std::string rest_of_length(u64 length) {
  if (length < 15) return "";
  return std::string((length - 15) / 255, '\xff') + static_cast<char>((length - 15) % 255);
}

// A length of 0 makes it a block's last.
std::string sequence(const std::string& literals, u64 offset = 0, u64 length = 0) {
  const u64 match = std::max<u64>(length, 4) - 4;
  const u64 token = std::min<u64>(literals.size(), 15) << 4 | std::min<u64>(match, 15);
  const std::string start = little_endian(token, 1) + rest_of_length(literals.size()) + literals;
  return length == 0 ? start : start + little_endian(offset, 2) + rest_of_length(match);
}

struct Writer {
  void add(const std::string& literals, u64 offset, u64 length) {
    block += sequence(literals, offset, length);
    data += literals;
    append_match(data, offset, length);
  }

  [[nodiscard]] Example finish(const std::string& name) const {
    return {name, block + sequence("last bytes"), data + "last bytes"};
  }

  std::string block;
  std::string data;
};

void expect_reads(const std::vector<Example>& examples) {
  expect_decodes(Format::lz4, examples);
  for (const Example& example : examples) {
    EXPECT_EQ(measure(Format::lz4, {example.compressed}).at(0).bytes, example.original.size())
        << example.name;
  }
}

TEST(Lz4, DecodesEveryLevel) {
  Random random(1);
  const std::string data =
      sample("text", 2000, random) + sample("repeats", 2000, random) + sample("keys", 2000, random);
  std::vector<Example> examples;
  for (int level = -3; level <= LZ4HC_CLEVEL_MAX; ++level) {
    examples.push_back({"level " + std::to_string(level), compress_at(data, level), data});
  }
  expect_decodes(Format::lz4, examples);
}

TEST(Lz4, DecodesLengthsOfEveryMagnitude) {
  Random random(2);
  std::vector<Example> examples;
  for (const auto& [literal_bits, match_bits] : {std::pair{3U, 3U}, {12U, 5U}, {5U, 15U}}) {
    Writer writer;
    writer.add("a", 1, 4);
    while (writer.data.size() < 80'000) {
      const u64 reach = std::min<u64>(65535, writer.data.size());
      writer.add(sample("noise", any_magnitude(random, literal_bits), random),
                 1 + any_magnitude(random, 17) % reach, 4 + any_magnitude(random, match_bits));
    }
    examples.push_back(writer.finish("literals of " + std::to_string(literal_bits) + " bits"));
  }
  expect_reads(examples);
}

TEST(Lz4, DecodesLengthsAtTheEdgesOfTheirBytes) {
  Random random(3);
  Writer writer;
  for (const u64 full_bytes : {0, 1, 3, 4, 31, 32, 33}) {
    for (const u64 length : {14 + 255 * full_bytes, 15 + 255 * full_bytes}) {
      writer.add(sample("noise", length, random), 7, 4);
      writer.add("", 1 + length / 2, 4 + length);
    }
  }
  expect_reads({writer.finish("edges")});
}

TEST(Lz4, DecodesTheDensestBlocks) {
  Writer matches;
  Writer pairs;
  matches.add("abc", 3, 4);
  for (int i = 0; i < 6000; ++i) {
    matches.add("", 3, 4);
    pairs.add(std::string(1, static_cast<char>(i * 7)), 1, 4);
  }
  expect_reads({matches.finish("matches"), pairs.finish("pairs")});
}

TEST(Lz4, IsNotMisledByLiteralsThatLookLikeSequences) {
  Random random(4);
  const std::string decoy =
      compress_at(sample("prices", 20'000, random), 0) + std::string(3000, '\xff');
  Writer writer;
  for (std::size_t at = 0; at < decoy.size(); at += 700) writer.add(decoy.substr(at, 700), 1, 19);
  expect_reads({writer.finish("decoy")});
}

TEST(Lz4, NamesWhatIsWrong) {
  const auto status = [](u64 size, const std::string& block) {
    return status_of(Format::lz4, block, size);
  };
  const std::string end = sequence("12345");
  for (const u64 length : {7, 20'000}) {
    SCOPED_TRACE(length);
    const std::string start = sequence("abc", 3, length);
    EXPECT_EQ(status(length + 8, start + end), Status::ok);
    EXPECT_EQ(status(length + 8, sequence("abc", 0, length) + end), Status::corrupt);
    EXPECT_EQ(status(length + 8, sequence("abc", 4, length) + end), Status::corrupt);
    EXPECT_EQ(status(length + 7, start + sequence("1234")), Status::corrupt);
    EXPECT_EQ(status(length + 2, start + end), Status::wrong_size);
    EXPECT_EQ(status(length + 7, start + end), Status::wrong_size);
    EXPECT_EQ(status(length + 9, start + end), Status::wrong_size);
    EXPECT_EQ(status(length + 3, start), Status::truncated);
    EXPECT_EQ(status(length + 8, start.substr(0, start.size() - 1)), Status::truncated);
    EXPECT_EQ(status(length + 8, start + end.substr(0, 5)), Status::truncated);
  }
  EXPECT_EQ(status(14, sequence("abc", 3, 6) + end), Status::corrupt);
  EXPECT_EQ(status(100, std::string(3000, '\xff')), Status::truncated);
  EXPECT_EQ(status(0, ""), Status::truncated);
  EXPECT_EQ(status(0, sequence("")), Status::ok);
  EXPECT_EQ(status(0, "\x01"), Status::corrupt);
}

}  // namespace
}  // namespace headrace::codec
