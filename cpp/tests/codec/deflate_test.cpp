// What Deflate, zlib and gzip have beyond the contract of every format.
#include <gtest/gtest.h>

#include "tests/codec/deflate_reference.hpp"
#include "tests/codec/harness.hpp"
#include "tests/codec/samples.hpp"

namespace headrace::codec {
namespace {

// Builds streams that no library writes.
class Bits {
 public:
  Bits& number(u32 value, u32 count) {
    for (u32 i = 0; i < count; ++i, ++size_) {
      if (size_ % 8 == 0) bytes_ += '\0';
      bytes_.back() = static_cast<char>(bytes_.back() | (value >> i & 1) << size_ % 8);
    }
    return *this;
  }

  Bits& code(u32 value, u32 count) {
    while (count-- > 0) number(value >> count, 1);
    return *this;
  }

  Bits& fixed_block() { return number(0b011, 3); }
  Bits& fixed_literal(u8 byte) { return byte < 144 ? code(0x30 + byte, 8) : code(256 + byte, 9); }

  // A final block, whose precode gives each length from 0 to 15 four bits.
  Bits& dynamic_block(const std::vector<u8>& literals, const std::vector<u8>& distances) {
    number(0b101, 3).number(literals.size() - 257, 5).number(distances.size() - 1, 5).number(15, 4);
    for (u32 i = 0; i < 19; ++i) number(i < 3 ? 0 : 4, 3);
    for (const u8 length : literals) code(length, 4);
    for (const u8 length : distances) code(length, 4);
    return *this;
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
  std::size_t size_ = 0;
};

// Of 'a', the end of the block, and a match of length 3.
std::vector<u8> three_lengths(u8 literal, u8 end, u8 match) {
  std::vector<u8> lengths(258);
  lengths['a'] = literal;
  lengths[256] = end;
  lengths[257] = match;
  return lengths;
}

class Deflate : public testing::Test {
 protected:
  std::string mixture(std::size_t bytes) {
    return sample("text", bytes / 2, random_) + sample("prices", bytes / 2, random_);
  }

  Random random_{7};
};

TEST_F(Deflate, ReadsEveryLevelAndStrategy) {
  std::vector<Example> examples;
  for (int level = 0; level <= 12; ++level) {
    const std::string data = mixture(4000);
    const std::string name = "level " + std::to_string(level);
    examples.push_back({"libdeflate " + name, libdeflate_compress(data, level), data});
    if (level > Z_BEST_COMPRESSION) continue;
    examples.push_back({name, zlib_compress(Format::deflate, data, {.level = level}), data});
  }
  for (const int strategy : {Z_FILTERED, Z_HUFFMAN_ONLY, Z_RLE, Z_FIXED}) {
    const std::string data = mixture(40'000);
    examples.push_back({"strategy " + std::to_string(strategy),
                        zlib_compress(Format::deflate, data, {.strategy = strategy}), data});
  }
  expect_decodes(Format::deflate, examples);
}

TEST_F(Deflate, ReadsManySmallBlocks) {
  const std::string data = mixture(1200) + sample("noise", 400, random_) + mixture(600);
  std::vector<Example> examples = {
      {"little memory", zlib_compress(Format::deflate, data, {.memory_level = 1}), data}};
  for (const int flush : {Z_PARTIAL_FLUSH, Z_SYNC_FLUSH, Z_FULL_FLUSH, Z_BLOCK}) {
    examples.push_back({"flush " + std::to_string(flush),
                        zlib_compress(Format::deflate, data, {.flush = flush, .flush_every = 300}),
                        data});
  }
  expect_decodes(Format::deflate, examples);
}

TEST_F(Deflate, ReadsACodeThatNeverFallsIntoStep) {
  // From any bit, these nine ones are the same literal.
  Bits bits;
  bits.fixed_block();
  for (int i = 0; i < 3000; ++i) bits.fixed_literal(255);
  expect_decodes(Format::deflate, {{"ones", bits.code(0, 7).bytes(), std::string(3000, '\xff')}});
}

TEST_F(Deflate, ReadsTheLongestCodesAndTheFarthestMatch) {
  std::vector<u8> literals(285);
  std::vector<u8> distances(30);
  for (u8 i = 0; i < 14; ++i) literals[i] = distances[i] = i + 1;
  literals[256] = literals[284] = distances[28] = distances[29] = 15;
  Bits bits;
  bits.dynamic_block(literals, distances).code(0b10, 2);
  for (int i = 1; i < 32'768; ++i) bits.code(0, 1);
  std::string data = '\1' + std::string(32'767, '\0');
  for (int i = 0; i < 200; ++i) {
    bits.code(0x7fff, 15).number(30, 5).code(0x7fff, 15).number(8191, 13);
    append_match(data, 32'768, 257);
  }
  expect_decodes(Format::deflate, {{"48-bit tokens", bits.code(0x7ffe, 15).bytes(), data}});
}

TEST_F(Deflate, AllowsOneDistanceCodeOrNone) {
  const std::vector<u8> lengths = three_lengths(1, 2, 2);
  expect_decodes(Format::deflate,
                 {{"one", Bits().dynamic_block(lengths, {1}).code(0b0'11'0'10, 6).bytes(), "aaaa"},
                  {"none", Bits().dynamic_block(lengths, {0}).code(0b0'10, 3).bytes(), "a"}});
}

TEST_F(Deflate, RefusesWhatBreaksTheFormat) {
  const std::vector<u8> lengths = three_lengths(1, 2, 2);
  const std::vector<std::pair<const char*, Bits>> cases = {
      {"reserved type", Bits().number(0b111, 3)},
      {"stored length", Bits().number(1, 8).number(4, 16).number(4, 16)},
      {"symbol 286", Bits().fixed_block().code(0b11000110, 8)},
      {"distance 30", Bits().fixed_block().fixed_literal('a').code(1, 7).code(30, 5)},
      {"too far", Bits().fixed_block().fixed_literal('a').code(1, 7).code(1, 5).code(0, 7)},
      {"too many codes", Bits().dynamic_block(three_lengths(1, 1, 1), {1})},
      {"too few codes", Bits().dynamic_block(three_lengths(2, 2, 2), {1})},
      {"no end", Bits().dynamic_block(three_lengths(1, 0, 1), {1})},
      {"31 distances", Bits().dynamic_block(lengths, std::vector<u8>(31))},
      {"unused distance", Bits().dynamic_block(lengths, {1}).code(0b0'11'1'10, 6)},
      {"bytes after the end", Bits().fixed_block().code(0, 7)}};
  for (const auto& [name, bits] : cases) {
    const std::string bytes = bits.bytes() + std::string(4, '\0');
    EXPECT_EQ(status_of(Format::deflate, bytes, 4), Status::corrupt) << name;
    EXPECT_FALSE(reference_decode(Format::deflate, {bytes, 4})) << name;
  }
}

TEST_F(Deflate, SplitsLongMatchesIntoValidPieces) {
  std::vector<std::string> originals;
  for (const std::size_t length : {257, 258, 259, 260, 261, 517, 518, 258 * 32 + 1, 258 * 32 + 2}) {
    originals.push_back(sample("noise", 40, random_));
    append_match(originals.back(), 40, length);
  }
  std::vector<Example> examples;
  for (const Outcome& outcome : encode(Format::deflate, originals)) {
    const std::string& data = originals[examples.size()];
    EXPECT_LT(outcome.bytes.size(), 160U);
    examples.push_back({std::to_string(data.size()), outcome.bytes, data});
  }
  expect_decodes(Format::deflate, examples);
}

TEST_F(Deflate, DropsMatchesThatDoNotPay) {
  std::string data;
  while (data.size() < 8000) data += static_cast<char>('a' + random_() % 8);
  const std::size_t literals_only =
      zlib_compress(Format::deflate, data, {.strategy = Z_HUFFMAN_ONLY}).size();
  EXPECT_LE(encode(Format::deflate, {data}).at(0).bytes.size(), literals_only + 4);
}

TEST_F(Deflate, VerifiesEveryByteOfATrailer) {
  for (const auto& [format, trailer] : {std::pair{Format::zlib, 4}, {Format::gzip, 8}}) {
    const std::string whole = zlib_compress(format, mixture(2000));
    for (int back = 1; back <= trailer; ++back) {
      std::string bytes = whole;
      bytes[bytes.size() - back] ^= 1;
      EXPECT_EQ(status_of(format, bytes, 2000), Status::wrong_checksum) << back;
    }
  }
}

TEST_F(Deflate, RefusesAZlibDictionary) {
  EXPECT_EQ(status_of(Format::zlib, "\x78\x20" + std::string(10, '\0'), 0),
            Status::needs_dictionary);
}

TEST_F(Deflate, ReadsGzipMembersWithOptionalFields) {
  Bytef extra[] = {'h', 'r', 2, 0, 0, 1};
  Bytef name[] = "name";
  Bytef comment[] = "a comment";
  Example members{"members", "", ""};
  for (int fields = 0; fields < 16; ++fields) {
    gz_header header{};
    header.extra = (fields & 1) != 0 ? extra : nullptr;
    header.extra_len = sizeof(extra);
    header.name = (fields & 2) != 0 ? name : nullptr;
    header.comment = (fields & 4) != 0 ? comment : nullptr;
    header.hcrc = fields & 8;
    const std::string data = sample("text", 37 * fields, random_);
    members.compressed += zlib_compress(Format::gzip, data, {.header = &header});
    members.original += data;
  }
  expect_decodes(Format::gzip, {members});
  EXPECT_EQ(measure(Format::gzip, {members.compressed}).at(0).bytes, members.original.size());

  const std::size_t size = members.original.size();
  const std::size_t last_comment = members.compressed.rfind("a comment");
  EXPECT_EQ(status_of(Format::gzip, members.compressed + "tail", size), Status::corrupt);
  EXPECT_EQ(status_of(Format::gzip, members.compressed.substr(0, last_comment + 3), size),
            Status::truncated);
  members.compressed[last_comment] = 'A';
  EXPECT_EQ(status_of(Format::gzip, members.compressed, size), Status::wrong_checksum);
}

TEST_F(Deflate, OnlyZerosMayFollowTheLastGzipMember) {
  const std::string padded = zlib_compress(Format::gzip, "text", {}) + std::string(1500, '\0');
  expect_decodes(Format::gzip, {{"padded", padded, "text"}});
  EXPECT_EQ(status_of(Format::gzip, padded + "x", 4), Status::corrupt);
}

TEST_F(Deflate, AGzipMemberCannotReachIntoTheOneBefore) {
  const std::string first = zlib_compress(Format::gzip, "aaa");
  const std::string match = Bits().fixed_block().code(1, 7).code(0, 5).code(0, 7).bytes();
  const std::string second = first.substr(0, 10) + match + first.substr(first.size() - 8);
  EXPECT_EQ(status_of(Format::gzip, first + second, 6), Status::corrupt);
}

}  // namespace
}  // namespace headrace::codec
