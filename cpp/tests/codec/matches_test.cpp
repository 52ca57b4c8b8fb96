// The match finder's lists, held to the data and to the rules.
#include "headrace/codec/common/matches.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "tests/codec/harness.hpp"
#include "tests/codec/samples.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::codec {
namespace {

struct Found {
  std::size_t start;  // From the start of the chunk.
  std::size_t length;
  std::size_t offset;

  bool operator==(const Found&) const = default;
};

constexpr MatchRules loose_rules{4, 65535, 0, 0};

// The matches of each chunk. The chunks take all alignments in turn.
std::vector<std::vector<Found>> find(const std::vector<std::string>& inputs,
                                     const MatchRules& rules) {
  Workspace workspace = test::workspace();
  std::vector<Buffer> sources;
  std::vector<Chunk> chunks;
  BatchShape shape;
  for (const std::string& input : inputs) {
    const std::size_t skew = chunks.size() % 16;
    const std::string placed = std::string(skew, 'x') + input;
    sources.push_back(workspace.upload_bytes(std::as_bytes(std::span(placed))));
    chunks.push_back({sources.back().data() + skew, nullptr, static_cast<u32>(input.size()), 0});
    shape.add(chunks.back().input_bytes, 0);
  }
  ScratchLayout sizing;
  take_match_lists(sizing, shape);
  const Buffer scratch = workspace.allocate(sizing.bytes());
  ScratchLayout layout(scratch.data());
  const MatchLists lists = take_match_lists(layout, shape);
  const Buffer descriptors = workspace.upload(chunks);
  find_matches(workspace.stream(), shape, {}, rules, descriptors.as<Chunk>(), lists);

  const std::vector<u8> copy = test::to_host<u8>(workspace, scratch);
  const auto fetch = [&]<class T>(const T* on_device) {
    T value;
    std::memcpy(&value, &copy.at(reinterpret_cast<const u8*>(on_device) - scratch.data()),
                sizeof(T));
    return value;
  };
  std::vector<std::vector<Found>> found(inputs.size());
  for (std::size_t chunk = 0; chunk < inputs.size(); ++chunk) {
    const SegmentMatches* segment = lists.segments + fetch(lists.first_segments + chunk);
    for (std::size_t base = 0; base < inputs[chunk].size(); base += segment_bytes) {
      const SegmentMatches list = fetch(segment++);
      for (u32 i = 0; i < list.count; ++i) {
        const Match match = fetch(list.matches + i);
        EXPECT_LE(match.offset, match.start);
        EXPECT_LE(match.start + match.length, segment_bytes);
        found[chunk].push_back({base + match.start, match.length, match.offset});
      }
    }
  }
  return found;
}

void expect_valid(const std::string& data, const std::vector<Found>& matches,
                  const MatchRules& rules) {
  std::size_t covered = 0;
  for (const Found& match : matches) {
    ASSERT_GE(match.start, covered);
    covered = match.start + match.length;
    ASSERT_GE(match.length, rules.min_length);
    ASSERT_TRUE(match.offset >= 1 && match.offset <= rules.max_offset);
    ASSERT_LE(covered + rules.end_literals, data.size());
    ASSERT_LT(match.start + rules.end_margin, data.size());
    ASSERT_EQ(data.substr(match.start, match.length),
              data.substr(match.start - match.offset, match.length));
  }
}

TEST(Matches, AreTrueAndKeepToTheRules) {
  Random random(1);
  for (const MatchRules& rules : {loose_rules, MatchRules{6, 1000, 5, 12, false}}) {
    std::vector<std::string> inputs;
    for (const DataKind& kind : data_kinds()) inputs.push_back(kind.make(9000, random));
    for (std::size_t bytes = 0; bytes < 20; ++bytes) inputs.emplace_back(bytes, 'a');
    inputs.push_back(sample("echoes", segment_bytes + 5000, random));
    inputs.push_back(sample("zeros", segment_bytes + 3, random));
    const std::vector<std::vector<Found>> found = find(inputs, rules);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      SCOPED_TRACE("chunk " + std::to_string(i));
      expect_valid(inputs[i], found[i], rules);
    }
  }
}

TEST(Matches, SpanASegmentThatRepeats) {
  Random random(2);
  std::string data = sample("noise", 100, random);
  append_match(data, 100, segment_bytes - 100);
  EXPECT_EQ(find({data}, loose_rules).at(0), (std::vector<Found>{{100, segment_bytes - 100, 100}}));
}

TEST(Matches, KeepToOneOffsetInAColumnOfNumbers) {
  Random random(3);
  for (const char* kind : {"keys", "prices"}) {
    const std::vector<Found> found = find({sample(kind, 16'000, random)}, loose_rules).at(0);
    const auto at_stride = std::ranges::count(found, std::size_t{8}, &Found::offset);
    EXPECT_GT(found.size(), 400U) << kind;
    EXPECT_GT(static_cast<double>(at_stride), 0.85 * static_cast<double>(found.size())) << kind;
  }
}

TEST(Matches, LeaveOnlyWhatChangesBetweenRuns) {
  std::string data;
  for (u64 key = 1; key <= 200; ++key) {
    for (u64 copies = 1 + key % 7; copies > 0; --copies) data += little_endian(key, 8);
  }
  std::size_t literals = data.size();
  const std::vector<Found> found = find({data}, loose_rules).at(0);
  for (const Found& match : found) literals -= match.length;
  EXPECT_LT(literals, 220U);
}

TEST(Matches, DoNotDependOnAlignment) {
  Random random(4);
  const std::vector<std::vector<Found>> found =
      find(std::vector(5, sample("text", 6000, random)), loose_rules);
  EXPECT_GT(found[0].size(), 300U);
  EXPECT_EQ(std::ranges::count(found, found[0]), 5);
}

}  // namespace
}  // namespace headrace::codec
