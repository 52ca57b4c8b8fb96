#include "headrace/flow/spill/store.hpp"

#include <gtest/gtest.h>

#include <list>
#include <random>

#include "tests/support/errors.hpp"

namespace headrace::test {
namespace {

using spill::Block;
using spill::Store;

std::vector<u8> random_bytes(std::mt19937& random, std::size_t count) {
  std::vector<u8> bytes(count);
  for (u8& byte : bytes) byte = static_cast<u8>(random());
  return bytes;
}

TEST(SpillStore, KeepsEveryBlockAndItsHostLimitHoweverSpaceIsReused) {
  constexpr std::size_t limit = 100'000;
  Store store({limit, testing::TempDir()});
  std::mt19937 random(1);
  std::list<std::pair<Block, std::vector<u8>>> live;
  int on_disk = 0;
  for (int step = 0; step < 400; ++step) {
    const std::size_t size = 1 + random() % 9000;
    auto& [block, bytes] = live.emplace_back(store.allocate(size), random_bytes(random, size));
    block.write(bytes);
    on_disk += block.is_on_disk() ? 1 : 0;
    std::size_t host_bytes = 0;
    for (const auto& entry : live) host_bytes += entry.first.is_on_disk() ? 0 : entry.first.bytes();
    ASSERT_LE(host_bytes, limit);
    if (live.size() < 40) continue;
    const auto chosen = std::next(live.begin(), static_cast<int>(random() % live.size()));
    std::vector<u8> back(chosen->first.bytes());
    chosen->first.read(back);
    ASSERT_EQ(back, chosen->second);
    live.erase(chosen);
  }
  EXPECT_GT(on_disk, 50);
  EXPECT_LT(on_disk, 350);
  live.clear();
  EXPECT_FALSE(store.allocate(limit - 256).is_on_disk());
}

TEST(SpillStore, WithoutADiskItFillsUp) {
  Store store({4096, ""});
  const Block block = store.allocate(4000);
  EXPECT_EQ(error_from([&] { store.allocate(1); }), ErrorKind::out_of_memory);
}

TEST(SpillStore, TheChecksumSeesEveryFlippedBitAndTheLength) {
  std::mt19937 random(2);
  std::vector<u8> bytes = random_bytes(random, 77);
  const u64 sum = spill::checksum(bytes);
  for (std::size_t bit = 0; bit < bytes.size() * 8; ++bit) {
    bytes[bit / 8] ^= 1U << (bit % 8);
    EXPECT_NE(spill::checksum(bytes), sum);
    bytes[bit / 8] ^= 1U << (bit % 8);
  }
  bytes.push_back(0);
  EXPECT_NE(spill::checksum(bytes), sum);
}

}  // namespace
}  // namespace headrace::test
