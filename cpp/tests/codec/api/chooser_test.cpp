#include "headrace/codec/chooser.hpp"

#include "headrace/codec/choice/model.hpp"
#include "tests/codec/api/rig.hpp"
#include "tests/codec/api/specification.hpp"
#include "tests/support/errors.hpp"

namespace headrace::codec {
namespace {

constexpr Goal speed{Goal::Kind::speed};
constexpr Goal ratio{Goal::Kind::ratio};
constexpr Goal link(f64 bytes_per_second) { return {Goal::Kind::link, bytes_per_second}; }

class Choosing : public Rig {
 protected:
  Choice choose(const Goal& goal, const std::string& content, u32 chunk_bytes = 4096) {
    Chooser chooser(goal, content.size(), {.chunk_bytes = chunk_bytes});
    const Buffer input = upload(content, 8);
    const Buffer scratch = allocate(chooser.scratch_bytes());
    chooser.queue(stream(), input.data(), scratch.data());
    if (test::device().is_host() && !chooser.candidates().empty()) {
      EXPECT_EQ(test::error_from([&] { return chooser.read(); }), ErrorKind::invalid_operation);
    }
    stream().synchronize();
    EXPECT_TRUE(chooser.ready());
    return chooser.read();
  }
};

TEST(ChoiceModel, ASlowerLinkPaysForASlowerFormat) {
  const std::vector<Choice> trials{{Format::cascaded, 2}, {Format::zstd, 3}};
  EXPECT_EQ(choice::pick(link(1e8), trials).method, Format::zstd);
  EXPECT_EQ(choice::pick(link(25e9), trials).method, Format::cascaded);
  EXPECT_EQ(choice::pick(link(900e9), trials).method, Method());
  EXPECT_EQ(choice::pick(speed, trials).method, Format::cascaded);
  EXPECT_EQ(choice::pick(ratio, trials).method, Format::zstd);
}

TEST_F(Choosing, NoiseIsStored) {
  for (const Goal& goal : {speed, ratio, link(1e9)}) {
    EXPECT_EQ(choose(goal, sample("noise", 3000, random_)).method, Method());
  }
}

TEST_F(Choosing, FollowsTheGoalAndTheData) {
  const std::string text = sample("text", 5000, random_);
  const Choice fastest = choose(speed, text);
  const Choice smallest = choose(ratio, text);
  EXPECT_GT(fastest.ratio, 1.2);
  EXPECT_GT(smallest.ratio, fastest.ratio);
  EXPECT_EQ(choose(speed, sample("prices", 5000, random_)).method, Format::cascaded);
  EXPECT_EQ(choose(link(1e13), text).method, Method());
  EXPECT_EQ(choose(ratio, "").method, Method());
}

TEST_F(Choosing, SamplesTheWholeInput) {
  const std::string content = sample("noise", 8192, random_) + std::string(8192, '\0');
  const Choice choice = choose(link(50e9), content, 512);
  EXPECT_GT(choice.ratio, 1.7);
  EXPECT_LT(choice.ratio, 2);
}

TEST_F(Choosing, TheManagerWritesWhatItChose) {
  AutoManager manager(stream(), speed, {.chunk_bytes = 2048});
  for (const auto& [content, format] : {std::pair{sample("prices", 5000, random_), 8U},
                                        {sample("noise", 5000, random_), 0U},
                                        {"", 0U}}) {
    const std::string container = compress(manager, content);
    EXPECT_EQ(specification::get(container, specification::format), format);
    const Outcome outcome = decompress(manager, container);
    EXPECT_EQ(outcome.status, Status::ok);
    EXPECT_EQ(outcome.bytes, content);
  }
}

}  // namespace
}  // namespace headrace::codec
