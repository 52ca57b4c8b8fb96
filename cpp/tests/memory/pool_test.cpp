#include "headrace/memory/pool.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "headrace/memory/observers.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

// Directly over the device a pool takes pages, unless it is too small for them.
class Pool : public testing::TestWithParam<bool> {
 protected:
  static std::shared_ptr<PoolMemoryResource> pool_of(std::size_t initial, std::size_t maximum) {
    std::shared_ptr<MemoryResource> upstream = std::make_shared<CudaMemoryResource>();
    if (!GetParam()) upstream = std::make_shared<StatisticsResourceAdaptor>(upstream);
    return std::make_shared<PoolMemoryResource>(device(), upstream, initial, maximum);
  }
};

INSTANTIATE_TEST_SUITE_P(Supplies, Pool, testing::Bool(),
                         [](const auto& test) { return test.param ? "Pages" : "Slabs"; });

TEST_P(Pool, FreedNeighboursCoalesce) {
  const auto pool = pool_of(mebibyte, mebibyte);
  const StreamLease stream = device().lease_stream();
  std::vector<void*> blocks(16);
  for (void*& block : blocks) block = pool->allocate(*stream, mebibyte / 16);
  EXPECT_EQ(error_from([&] { pool->allocate(*stream, 1); }), ErrorKind::out_of_memory);
  void* first = blocks.front();
  std::ranges::shuffle(blocks, std::mt19937(1));
  for (void* block : blocks) pool->deallocate(*stream, block, mebibyte / 16);
  EXPECT_EQ(pool->allocate(*stream, mebibyte), first);
}

TEST_P(Pool, OnlyTheFreeingStreamReusesABusyBlock) {
  const auto pool = pool_of(mebibyte, mebibyte);
  const StreamLease own = device().lease_stream();
  const StreamLease other = device().lease_stream();
  void* busy = pool->allocate(*own, 1024);
  own->fill(busy, 1, 1024);
  pool->deallocate(*own, busy, 1024);
  EXPECT_NE(pool->allocate(*other, 1024), busy);
  EXPECT_EQ(pool->allocate(*own, 1024), busy);
}

TEST_P(Pool, AFullPoolWaitsForAnotherStreamsBlock) {
  const auto pool = pool_of(mebibyte, mebibyte);
  const StreamLease own = device().lease_stream();
  const StreamLease other = device().lease_stream();
  void* busy = pool->allocate(*own, mebibyte);
  own->fill(busy, 1, mebibyte);
  pool->deallocate(*own, busy, mebibyte);
  EXPECT_EQ(pool->allocate(*other, mebibyte), busy);
  EXPECT_EQ(own->completed(), own->submitted());
}

TEST_P(Pool, IdleMemoryMakesWayForALargerBlock) {
  const auto pool = pool_of(3 * mebibyte, 4 * mebibyte);
  const StreamLease stream = device().lease_stream();
  EXPECT_NE(pool->allocate(*stream, 4 * mebibyte), nullptr);
  EXPECT_EQ(pool->size(), 4 * mebibyte);
}

TEST_P(Pool, GivesBackAllButWhatIsInUse) {
  const auto pool = pool_of(0, 256 * mebibyte);
  const StreamLease stream = device().lease_stream();
  pool->allocate(*stream, 1);
  void* large = pool->allocate(*stream, 8 * mebibyte);
  stream->fill(large, 1, 8 * mebibyte);
  pool->deallocate(*stream, large, 8 * mebibyte);
  EXPECT_GT(pool->size(), 8 * mebibyte);
  pool->release();
  EXPECT_GT(pool->size(), 0);
  EXPECT_LE(pool->size(), 2 * mebibyte);
}

TEST_P(Pool, RandomUseOnSeveralStreamsNeverOverwritesALiveBuffer) {
  auto account = std::make_shared<MemoryAccount>();
  account->resource = pool_of(0, 4 * mebibyte);
  account->budget = std::make_shared<Budget>(4 * mebibyte);
  std::vector<Workspace> spaces;
  spaces.reserve(3);
  for (int i = 0; i < 3; ++i) spaces.emplace_back(device(), account);

  struct Live {
    Buffer buffer;
    u8 value = 0;
  };
  std::vector<Live> live(30);
  std::mt19937 random(2);
  for (int step = 0; step < 1500; ++step) {
    const std::size_t index = random() % live.size();
    Workspace& space = spaces[index % spaces.size()];
    Live& slot = live[index];
    if (random() % 4 == 0) {
      ASSERT_TRUE(to_host<u8>(space, slot.buffer) == std::vector(slot.buffer.size(), slot.value));
    }
    slot = {space.allocate(1 + (random() % 20'000)), static_cast<u8>(step)};
    space.stream().fill(slot.buffer.data(), slot.value, slot.buffer.size());
  }
}

}  // namespace
}  // namespace headrace::test
