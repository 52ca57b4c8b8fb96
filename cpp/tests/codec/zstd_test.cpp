// Zstd's levels and framing, and built streams for the modes that a compressor rarely picks.
#include <gtest/gtest.h>

#include "tests/codec/harness.hpp"
#include "tests/codec/samples.hpp"

namespace headrace::codec {
namespace {

std::string magic() { return little_endian(0xfd2fb528, 4); }

// No content size, and a window of 8 MiB.
std::string frame_header() { return magic() + little_endian(0x6800, 2); }

std::string block(u64 type, u64 size, const std::string& content) {
  return little_endian(type << 1 | size << 3, 3) + content;
}

std::string raw_block(const std::string& data) { return block(0, data.size(), data); }
std::string rle_block(char value, u64 count) { return block(1, count, std::string(1, value)); }
std::string compressed_block(const std::string& body) { return block(2, body.size(), body); }
std::string last_block() { return little_endian(1, 3); }
std::string frame(const std::string& blocks) { return frame_header() + blocks + last_block(); }

std::string skippable_frame(const std::string& content) {
  return little_endian(0x184d2a57, 4) + little_endian(content.size(), 4) + content;
}

std::string raw_literals(const std::string& data) {
  return little_endian(3 << 2 | data.size() << 4, 3) + data;
}

std::string rle_literals(char value, u64 count) {
  return little_endian(1 | 3 << 2 | count << 4, 3) + value;
}

std::string huffman_literals(bool has_tree, u64 count, const std::string& body) {
  return little_endian((has_tree ? 2 : 3) | count << 4 | body.size() << 14, 3) + body;
}

// Takes '0' and '1' in the order in which they are read.
std::string bitstream(const std::string& bits) {
  const std::string all = "1" + bits;
  std::string bytes((all.size() + 7) / 8, '\0');
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[all.size() - 1 - i] == '1') bytes[i / 8] = static_cast<char>(bytes[i / 8] | 1 << i % 8);
  }
  return bytes;
}

std::string sequence_count(u64 count) {
  if (count < 128) return little_endian(count, 1);
  if (count < 0x7f00) return little_endian((128 + (count >> 8)) | (count & 255) << 8, 2);
  return '\xff' + little_endian(count - 0x7f00, 2);
}

struct Codes {
  u64 literals_length;
  u64 offset;
  u64 match_length;
};

// Every table is in RLE mode, so the bitstream holds only extra bits.
std::string rle_sequences(u64 count, Codes codes, const std::string& bits = "") {
  return sequence_count(count) + '\x54' +
         little_endian(codes.literals_length | codes.offset << 8 | codes.match_length << 16, 3) +
         bitstream(bits);
}

std::string repeated_sequences(u64 count, const std::string& bits = "") {
  return sequence_count(count) + '\xfc' + bitstream(bits);
}

std::string random_bits(std::size_t count, Random& random) {
  std::string bits;
  while (bits.size() < count) bits += random() % 2 == 0 ? '0' : '1';
  return bits;
}

// The reference library says what a built stream means.
Example built(const std::string& name, const std::string& bytes, std::size_t size) {
  return {name, bytes, reference_decode(Format::zstd, {bytes, size}).value_or("refused")};
}

TEST(Zstd, DecodesEveryLevel) {
  Random random(1);
  std::vector<Example> examples;
  const auto add = [&](const DataKind& kind, std::size_t bytes, int level) {
    const std::string data = kind.make(bytes, random);
    examples.push_back({kind.name + (" at level " + std::to_string(level)),
                        zstd_compress(data, {level, false, level % 2 == 0}), data});
  };
  for (int level = -5; level <= 22; ++level) {
    add(data_kinds()[random() % data_kinds().size()], 20'000, level);
  }
  for (const DataKind& kind : data_kinds()) add(kind, 140'000, 19);
  expect_decodes(Format::zstd, examples);
}

TEST(Zstd, DecodesManySmallBlocksThatShareTables) {
  Random random(2);
  std::vector<Example> examples;
  for (const DataKind& kind : data_kinds()) {
    for (const int level : {3, 19}) {
      const std::string data = kind.make(24'000, random);
      const std::size_t block_bytes = 600 + random() % 3000;
      examples.push_back({kind.name, zstd_compress(data, {level, false, true, block_bytes}), data});
    }
  }
  expect_decodes(Format::zstd, examples);
}

TEST(Zstd, JoinsFramesAndSkipsSkippableOnes) {
  Random random(3);
  Example joined{"joined", skippable_frame(""), ""};
  for (const DataKind& kind : data_kinds()) {
    const std::string data = kind.make(1000 + random() % 5000, random);
    joined.compressed += zstd_compress(data, {3, random() % 2 == 0, random() % 2 == 0});
    joined.compressed += random() % 2 == 0 ? skippable_frame(magic()) : zstd_compress("");
    joined.original += data;
  }
  expect_decodes(Format::zstd, {joined, {"skippable", skippable_frame("x"), ""}, {"none", "", ""}});
}

TEST(Zstd, VerifiesChecksums) {
  Random random(4);
  std::vector<Example> examples;
  std::vector<Input> damaged;
  for (const std::size_t bytes :
       {0, 1, 3, 4, 7, 8, 12, 31, 32, 33, 63, 64, 255, 256, 300, 70'001}) {
    const std::string data = sample("text", bytes, random);
    examples.push_back({"checksum", zstd_compress(data, {3, true}), data});
    damaged.push_back({examples.back().compressed, bytes});
    damaged.back().bytes.back() ^= 1;
  }
  expect_decodes(Format::zstd, examples);
  for (const Outcome& outcome : decode(Format::zstd, damaged)) {
    EXPECT_EQ(outcome.status, Status::wrong_checksum);
  }
}

TEST(Zstd, ReadsEveryFormOfFrameHeader) {
  const std::string data(300, 'x');
  const std::string blocks = rle_block('x', 300) + last_block();
  expect_decodes(
      Format::zstd,
      {{"2-byte size", magic() + '\x60' + little_endian(300 - 256, 2) + blocks, data},
       {"4-byte size", magic() + '\xa0' + little_endian(300, 4) + blocks, data},
       {"8-byte size", magic() + '\xe0' + little_endian(300, 8) + blocks, data},
       {"dictionary 0", magic() + '\xa3' + little_endian(u64{300} << 32, 8) + blocks, data}});
}

TEST(Zstd, DecodesRareModes) {
  Random random(5);
  const std::string history = raw_block(sample("noise", 40'000, random));
  const std::string none = raw_literals("");
  const std::string tree = "\x81\x21";  // Weights 2 and 1, and an implied 1.
  const std::string no_sequences = sequence_count(0);
  // With no literals, offset code 1 picks the third offset on bit 0, and the first less one on 1.
  const std::string far =
      compressed_block(none + rle_sequences(1, {0, 15, 0}, std::string(15, '0')));
  const auto after_far = [&](u64 count, u64 literals, const std::string& bits) {
    const std::string section = raw_literals(sample("noise", count * literals, random));
    return frame(history + far +
                 compressed_block(section + rle_sequences(count, {literals, 1, 0}, bits)));
  };
  expect_decodes(
      Format::zstd,
      {built("RLE literals",
             frame(compressed_block(rle_literals('a', 5000) + no_sequences) + rle_block('b', 70) +
                   compressed_block(rle_literals('c', 30) +
                                    rle_sequences(2, {9, 6, 1}, "000000000111"))),
             5108),
       built("direct weights, then no tree",
             frame(compressed_block(huffman_literals(true, 4, tree + bitstream("100011")) +
                                    no_sequences) +
                   raw_block("between") +
                   compressed_block(huffman_literals(false, 3, bitstream("01100")) + no_sequences)),
             14),
       built("repeated RLE tables",
             frame(history + compressed_block(none + rle_sequences(3, {0, 4, 5}, "010111000011")) +
                   compressed_block(raw_literals("xy") + no_sequences) +
                   compressed_block(none + repeated_sequences(2, "11110001"))),
             40'042),
       built("a chain of decrements", after_far(5000, 0, std::string(5000, '1')), 55'003),
       built("decrements and rotations",
             after_far(5000, 0, "1111" + random_bits(4, random) + std::string(4992, '0')), 55'003),
       built("shuffled offsets", after_far(5000, 1, random_bits(5000, random)), 60'003)});
}

TEST(Zstd, ScratchHoldsTheMostSequencesThatAnOutputCan) {
  constexpr u64 count = 128 * 1024 / 3;
  const std::string densest = compressed_block(raw_literals("") + rle_sequences(count, {0, 0, 0}));
  const Example example =
      built("densest", frame(raw_block("abcd") + densest + densest), 4 + 6 * count);
  expect_decodes(Format::zstd, {example, example});
}

TEST(Zstd, ChunksThatFindTheScratchFullGoInASecondRound) {
  Random random(6);
  std::vector<Input> inputs;
  std::vector<std::string> originals;
  for (int i = 0; i < 150; ++i) {
    const std::string dense = compressed_block(raw_literals("") + rle_sequences(700, {0, 0, 0}));
    inputs.push_back({frame(raw_block(sample("noise", 4, random)) + dense), 2104});
    originals.push_back(reference_decode(Format::zstd, inputs.back()).value_or("refused"));
  }
  const std::string spare_bits = rle_sequences(700, {0, 0, 0}, "0");
  inputs.push_back(
      {frame(raw_block("abcd") + compressed_block(raw_literals("") + spare_bits)), 2104});
  const std::vector<Outcome> outcomes = decode(Format::zstd, inputs);
  for (std::size_t i = 0; i < originals.size(); ++i) {
    EXPECT_EQ(outcomes[i].status, Status::ok) << "chunk " << i;
    EXPECT_TRUE(outcomes[i].bytes == originals[i]) << "chunk " << i;
  }
  EXPECT_EQ(outcomes.back().status, Status::corrupt);
}

TEST(Zstd, NeedsNoMoreScratchThanOutput) {
  for (const u32 bytes : {1U << 16, 1U << 20}) {
    BatchShape shape;
    while (shape.output_bytes < 1U << 30) {
      shape.add(1000, bytes);
      ASSERT_LE(codec_of(Format::zstd).decompress_scratch_bytes(shape),
                (shape.chunks < 128 ? 1.03 : 1.0) * shape.output_bytes);
    }
  }
}

TEST(Zstd, MeasuresFramesThatStateNoSize) {
  Random random(7);
  std::vector<std::string> streams = {"", skippable_frame("x"), ""};
  std::vector<std::size_t> sizes = {0, 0, 0};
  for (const DataKind& kind : data_kinds()) {
    const std::string data = kind.make(20'000 + random() % 5000, random);
    streams.push_back(zstd_compress(data, {9, true, false, 600 + random() % 20'000}));
    sizes.push_back(data.size());
    streams[2] += streams.back() + skippable_frame(magic()) + zstd_compress(data);
    sizes[2] += 2 * data.size();
  }
  const std::vector<Measured> found = measure(Format::zstd, streams);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    EXPECT_EQ(found[i].status, Status::ok) << "chunk " << i;
    EXPECT_EQ(found[i].bytes, sizes[i]) << "chunk " << i;
  }
}

TEST(Zstd, MeasuringNamesWhatIsWrong) {
  const auto status = [](const std::string& bytes) {
    const Measured found = measure(Format::zstd, {bytes}).at(0);
    EXPECT_EQ(found.bytes == 0, found.status != Status::ok);
    return found.status;
  };
  const auto abc = [](const std::string& sequences) {
    return compressed_block(raw_literals("abc") + sequences);
  };
  const std::string valid = abc(rle_sequences(1, {3, 2, 0}, "10"));
  const auto stating = [&](u64 size) {
    return magic() + '\xe0' + little_endian(size, 8) + valid + last_block();
  };
  EXPECT_EQ(status(stating(6)), Status::ok);
  EXPECT_EQ(status(stating(5)), Status::corrupt);
  EXPECT_EQ(status(stating(131'073)), Status::corrupt);
  EXPECT_EQ(status(stating(6) + stating(~u64{0} - 3)), Status::corrupt);
  EXPECT_EQ(status(frame(valid)), Status::ok);
  EXPECT_EQ(status(frame_header() + valid), Status::truncated);
  EXPECT_EQ(status(frame(abc(rle_sequences(1, {3, 2, 0}, "100")))), Status::corrupt);
  EXPECT_EQ(status(frame(valid) + frame(abc(repeated_sequences(1, "10")))), Status::corrupt);
  EXPECT_EQ(status(frame(abc(rle_sequences(1, {3, 0, 52}, std::string(16, '1'))))),
            Status::corrupt);
  EXPECT_EQ(status(magic() + "\x21\x07\x03" + valid), Status::needs_dictionary);
  std::string huge;
  for (int i = 0; i < 16'384; ++i) huge += rle_block('x', 131'072);
  EXPECT_EQ(status(frame(huge)), Status::too_large);
}

TEST(Zstd, DecodesFarMoreBlocksThanItsOutputSuggests) {
  std::string blocks =
      raw_block("abcd") + compressed_block(raw_literals("") + rle_sequences(1, {0, 0, 0}));
  for (int i = 0; i < 60; ++i) {
    blocks += raw_block("") + compressed_block(raw_literals("") + repeated_sequences(1));
  }
  expect_decodes(Format::zstd, {built("tiny blocks", frame(blocks), 187)});
}

TEST(Zstd, NamesWhatIsWrong) {
  const auto status = [](const std::string& bytes, std::size_t size) {
    return status_of(Format::zstd, bytes, size);
  };
  const std::string abc = raw_block("abc") + last_block();
  EXPECT_EQ(status(frame_header() + abc, 3), Status::ok);
  EXPECT_EQ(status(magic() + "\x21\x07\x03" + abc, 3), Status::needs_dictionary);
  EXPECT_EQ(status(magic() + "\x28\x03" + abc, 3), Status::corrupt) << "reserved bit";
  EXPECT_EQ(status(magic() + "\x20\x04" + abc, 3), Status::corrupt) << "content size";
  EXPECT_EQ(status(frame_header() + abc + "trailing", 3), Status::corrupt);
  EXPECT_EQ(status(frame(block(3, 0, "")), 0), Status::corrupt) << "reserved block type";
  EXPECT_EQ(status(frame(rle_block('x', 131'073)), 131'073), Status::corrupt);
  EXPECT_EQ(status(skippable_frame("abc").substr(0, 10), 0), Status::truncated);
  EXPECT_EQ(status(skippable_frame("abc").substr(0, 4), 0), Status::truncated);
}

TEST(Zstd, RefusesInvalidSequences) {
  const auto status = [](const std::string& sequences, std::size_t size = 6) {
    return status_of(Format::zstd, frame(compressed_block(raw_literals("abc") + sequences)), size);
  };
  EXPECT_EQ(status(rle_sequences(1, {3, 2, 0}, "10")), Status::ok);
  EXPECT_EQ(status(rle_sequences(1, {3, 2, 0}, "11")), Status::corrupt) << "before the start";
  EXPECT_EQ(status(rle_sequences(1, {3, 31, 0}, std::string(31, '1'))), Status::corrupt);
  EXPECT_EQ(status(rle_sequences(1, {0, 1, 0}, "1")), Status::corrupt) << "offset 0";
  EXPECT_EQ(status(rle_sequences(1, {3, 2, 0}, "100")), Status::corrupt) << "spare bits";
  EXPECT_EQ(status(rle_sequences(1, {3, 2, 0}, "1")), Status::corrupt) << "missing bits";
  EXPECT_EQ(status(rle_sequences(1, {4, 2, 0}, "10")), Status::corrupt) << "missing literals";
  EXPECT_EQ(status(rle_sequences(1, {36, 2, 0}, "10")), Status::corrupt) << "unknown code";
  EXPECT_EQ(status(rle_sequences(1, {3, 0, 52}, std::string(16, '1')), 131'077), Status::corrupt)
      << "block too long";
}

TEST(Zstd, AFrameInheritsNothingFromTheOneBefore) {
  const std::string literals = huffman_literals(true, 4, "\x81\x21" + bitstream("100011"));
  const std::string first = compressed_block(literals + rle_sequences(1, {3, 2, 0}, "10"));
  const std::vector<Input> seconds = {
      {compressed_block(raw_literals("abc") + repeated_sequences(1, "10")), 6},
      {compressed_block(huffman_literals(false, 3, bitstream("01100")) + sequence_count(0)), 3},
      {compressed_block(raw_literals("") + rle_sequences(1, {0, 2, 0}, "10")), 3}};
  for (const auto& [second, size] : seconds) {
    EXPECT_EQ(status_of(Format::zstd, frame(first + second), 7 + size), Status::ok);
    EXPECT_EQ(status_of(Format::zstd, frame(first) + frame(second), 7 + size), Status::corrupt);
  }
}

}  // namespace
}  // namespace headrace::codec
