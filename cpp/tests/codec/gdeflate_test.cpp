// What GDeflate has beyond the contract of every format.
#include <gtest/gtest.h>

#include "tests/codec/gdeflate_reference.hpp"
#include "tests/codec/harness.hpp"
#include "tests/codec/samples.hpp"

namespace headrace::codec {
namespace {

// Deflate can say neither this match's length nor its distance.
std::string far_and_long(Random& random) {
  std::string data = sample("noise", 2000, random) + std::string(50'000, 'x');
  append_match(data, data.size(), 2000);
  return data;
}

TEST(Gdeflate, ReadsEveryLevelOfNvcomp) {
  if (!nvcomp_absence().empty()) GTEST_SKIP() << nvcomp_absence();
  Random random(1);
  std::vector<Example> examples;
  for (int level = 0; level <= 12; ++level) {
    const std::string data = level % 4 == 1
                                 ? far_and_long(random)
                                 : sample("text", 2000, random) + sample("prices", 2000, random);
    examples.push_back({std::to_string(level), nvcomp_gdeflate_compress(data, level), data});
  }
  expect_decodes(Format::gdeflate, examples);
}

TEST(Gdeflate, NvcompReadsOurLongAndFarMatches) {
  if (!nvcomp_absence().empty()) GTEST_SKIP() << nvcomp_absence();
  Random random(2);
  const std::string data = far_and_long(random);
  const std::string ours = encode(Format::gdeflate, {data}).at(0).bytes;
  EXPECT_LT(ours.size(), 3000U);
  expect_decodes(Format::gdeflate, {{"far and long", ours, data}});
}

TEST(Gdeflate, ReadsItsOwnBlocksOfEveryTypeAndIgnoresPadding) {
  Random random(3);
  const std::vector<std::string> originals = {
      "", "abcabcabcabcabc", sample("noise", 700, random),
      sample("zeros", 65'536, random) + sample("text", 3000, random)};
  std::vector<Input> inputs;
  for (const Outcome& outcome : encode(Format::gdeflate, originals)) {
    inputs.push_back({outcome.bytes + std::string(129, '\0'), originals[inputs.size()].size()});
  }
  const std::vector<Outcome> outcomes = decode(Format::gdeflate, inputs);
  for (std::size_t i = 0; i < originals.size(); ++i) {
    EXPECT_EQ(outcomes[i].status, Status::ok);
    EXPECT_TRUE(outcomes[i].bytes == originals[i]) << "chunk " << i;
  }
}

TEST(Gdeflate, EndlessEmptyBlocksRunOutOfInput) {
  EXPECT_EQ(status_of(Format::gdeflate, std::string(512, '\0'), 0), Status::truncated);
}

TEST(Gdeflate, RefusesAMatchFromBeforeTheOutput) {
  // A final fixed block. The first lane has length 3 and distance 1, and the second ends the block.
  const std::string bytes = little_endian(0b00000'1000000'01'1, 4) + std::string(252, '\0');
  EXPECT_EQ(status_of(Format::gdeflate, bytes, 3), Status::corrupt);
}

}  // namespace
}  // namespace headrace::codec
