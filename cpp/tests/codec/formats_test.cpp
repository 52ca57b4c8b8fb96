// What holds for every format: round trips, and safety on damaged input.
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/codec/harness.hpp"
#include "tests/codec/samples.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::codec {
namespace {

std::size_t scaled(std::size_t count) {
  const char* full = std::getenv("HEADRACE_TEST_FULL");
  return full != nullptr && std::string(full) == "1" ? 20 * count : count;
}

class AnyFormat : public testing::TestWithParam<Format> {
 protected:
  [[nodiscard]] static std::string compress(const std::string& data, int level = 3) {
    return GetParam() == Format::snappy ? snappy_compress(data) : zstd_compress(data, {level});
  }

  [[nodiscard]] Example example(const std::string& kind, std::size_t bytes, int level = 3) {
    const std::string data = sample(kind, bytes, random_);
    return {kind, compress(data, level), data};
  }

  std::string damaged(std::string bytes) {
    for (u64 hits = 1 + random_() % 2; hits > 0; --hits) {
      // Headers are at the start, and so is half of the damage.
      const std::size_t at =
          (random_() % 2 == 0 ? any_magnitude(random_, 8) : random_()) % bytes.size();
      const u64 how = random_() % 8;
      if (how < 5) bytes[at] = static_cast<char>(bytes[at] ^ (1 << random_() % 8));
      if (how == 5) bytes[at] = static_cast<char>(random_());
      if (how == 6) bytes.replace(at, 4, 4, '\xff');
      if (how == 7) bytes.erase(at, 1);
    }
    return bytes;
  }

  Random random_{2026};
};

TEST_P(AnyFormat, DecodesEveryKindOfData) {
  std::vector<Example> examples;
  for (const DataKind& kind : data_kinds()) {
    examples.push_back(example(kind.name, 140'000));
    for (std::size_t i = 0; i < scaled(3); ++i) {
      examples.push_back(example(kind.name, any_magnitude(random_, 17)));
    }
  }
  expect_decodes(GetParam(), examples);
}

TEST_P(AnyFormat, DecodesLargePagesBesideTinyOnes) {
  std::vector<Example> examples;
  for (std::size_t bytes = 0; bytes < 36; ++bytes) examples.push_back(example("categories", bytes));
  examples.push_back(example("prices", 1 << 20));
  examples.push_back(example("echoes", 1 << 20));
  expect_decodes(GetParam(), examples);
}

TEST_P(AnyFormat, CopiesIncompressibleDataAtEveryAlignment) {
  std::vector<Example> examples;
  for (std::size_t i = 0; i < 64; ++i) examples.push_back(example("noise", 1100 + i / 3));
  expect_decodes(GetParam(), examples);
}

TEST_P(AnyFormat, AcceptsAnEmptyBatch) {
  EXPECT_EQ(codec_of(GetParam()).decompress_scratch_bytes({}), 0U);
  EXPECT_TRUE(decode(GetParam(), {}).empty());
}

TEST_P(AnyFormat, RefusesAnyOtherOutputSize) {
  for (const char* kind : {"noise", "zeros", "prices", "skewed"}) {
    const std::string bytes = example(kind, 5000).compressed;
    for (const Outcome& outcome :
         decode(GetParam(), {{bytes, 0}, {bytes, 100}, {bytes, 4999}, {bytes, 5001}})) {
      EXPECT_EQ(outcome.status, Status::wrong_size) << kind;
    }
  }
}

TEST_P(AnyFormat, RefusesEveryTruncation) {
  const Example whole = example("prices", 160);
  std::vector<Input> inputs;
  for (std::size_t size = 1; size < whole.compressed.size(); ++size) {
    inputs.push_back({whole.compressed.substr(0, size), whole.original.size()});
  }
  for (const char* kind : {"noise", "text"}) {
    const std::string bytes = example(kind, 30'000).compressed;
    inputs.push_back({bytes.substr(0, bytes.size() - 1), 30'000});
  }
  for (const Outcome& outcome : decode(GetParam(), inputs)) {
    EXPECT_EQ(outcome.status, Status::truncated);
  }
}

TEST_P(AnyFormat, RefusesAChunkOverTheSizeLimitUnread) {
  Workspace workspace = test::workspace();
  const Chunk chunk{nullptr, nullptr, max_chunk_bytes + 1, 10};
  BatchShape shape;
  shape.add(chunk.input_bytes, chunk.output_bytes);
  const Buffer chunks = workspace.upload(std::vector{chunk});
  const Buffer status = workspace.allocate(sizeof(Status));
  const Buffer scratch = workspace.allocate(codec_of(GetParam()).decompress_scratch_bytes(shape));
  codec_of(GetParam())
      .decompress(workspace.stream(), shape, chunks.as<Chunk>(), status.as<Status>(),
                  scratch.data());
  EXPECT_EQ(test::to_host<Status>(workspace, status).at(0), Status::too_large);
}

// libzstd lets some invalid streams through, so only for Snappy must the verdicts be the same.
TEST_P(AnyFormat, DamagedChunksFailAloneOrAgreeWithTheReference) {
  std::vector<Input> inputs;
  std::vector<std::size_t> intact;
  for (const DataKind& kind : data_kinds()) {
    for (const std::size_t bytes : {300, 3000, 20'000}) {
      const std::string original = example(kind.name, bytes, bytes == 3000 ? 19 : 3).compressed;
      intact.push_back(inputs.size());
      inputs.push_back({original, bytes});
      for (std::size_t i = 0; i < scaled(bytes > 3000 ? 3 : 12); ++i) {
        inputs.push_back({damaged(original), bytes});
      }
    }
  }
  const std::vector<Outcome> outcomes = decode(GetParam(), inputs);
  for (const std::size_t i : intact) EXPECT_EQ(outcomes[i].status, Status::ok) << "chunk " << i;
  std::size_t failures = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<std::string> expected = reference_decode(GetParam(), inputs[i]);
    if (outcomes[i].status == Status::ok) {
      EXPECT_TRUE(expected == outcomes[i].bytes) << "chunk " << i;
      continue;
    }
    failures += 1;
    EXPECT_TRUE(GetParam() == Format::zstd || !expected) << "chunk " << i;
  }
  EXPECT_GT(failures, inputs.size() / 3);
}

INSTANTIATE_TEST_SUITE_P(Codec, AnyFormat, testing::Values(Format::snappy, Format::zstd),
                         [](const auto& instance) {
                           return instance.param == Format::snappy ? "snappy" : "zstd";
                         });

}  // namespace
}  // namespace headrace::codec
