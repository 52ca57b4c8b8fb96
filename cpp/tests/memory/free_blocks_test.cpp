#include "headrace/memory/free_blocks.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace headrace::test {
namespace {

constexpr std::size_t unit = 256;

TEST(FreeBlocks, AgreesWithAMapOfEveryUnit) {
  constexpr std::size_t units = 600;
  std::vector<u8> memory(units * unit);
  std::string map(units, '.');
  FreeBlocks blocks;
  blocks.add({memory.data(), memory.size()});
  const auto first_unit = [&](const u8* start) { return (start - memory.data()) / unit; };

  std::vector<Block> taken;
  std::mt19937 random(3);
  for (int step = 0; step < 4000; ++step) {
    if (random() % 5 < 2 && !taken.empty()) {
      std::swap(taken[random() % taken.size()], taken.back());
      const Block block = taken.back();
      taken.pop_back();
      blocks.add(block);
      map.replace(first_unit(block.start), block.bytes / unit, block.bytes / unit, '.');
      continue;
    }
    const std::size_t count = 1 + (random() % (1U << (random() % 8)));
    const std::string wanted(count, '.');
    u8* start = blocks.take(count * unit);
    if (start == nullptr) {
      ASSERT_EQ(map.find(std::string(count + (count / 16) + 1, '.')), std::string::npos);
      start = blocks.search_and_take(count * unit);
    }
    ASSERT_EQ(start != nullptr, map.find(wanted) != std::string::npos);
    if (start == nullptr) continue;
    ASSERT_EQ(map.substr(first_unit(start), count), wanted);
    map.replace(first_unit(start), count, count, '#');
    taken.push_back({start, count * unit});
  }
  for (const Block& block : taken) blocks.add(block);
  EXPECT_EQ(blocks.bytes_at(memory.data()), memory.size());
}

TEST(FreeBlocks, ManyScatteredBlocksCoalesceInAnyOrder) {
  std::vector<u8> memory(3000 * unit);
  std::vector<Block> parts;
  for (std::size_t at = 0; at < memory.size(); at += unit) parts.push_back({&memory[at], unit});
  std::ranges::shuffle(parts, std::mt19937(5));
  FreeBlocks blocks;
  for (const Block& part : parts) blocks.add(part);
  EXPECT_EQ(blocks.take(memory.size()), memory.data());
  EXPECT_TRUE(blocks.in_address_order().empty());
}

TEST(FreeBlocks, ABarrierKeepsNeighboursApart) {
  std::vector<u8> memory(2 * unit);
  FreeBlocks blocks;
  blocks.add_barrier(memory.data() + unit);
  blocks.add({memory.data(), unit});
  blocks.add({memory.data() + unit, unit});
  EXPECT_EQ(blocks.search_and_take(2 * unit), nullptr);
  EXPECT_EQ(blocks.in_address_order().size(), 2);
}

}  // namespace
}  // namespace headrace::test
