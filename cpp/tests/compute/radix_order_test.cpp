#include "headrace/compute/radix_order.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <string>

#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

constexpr i64 rows = 5000;

struct Round {
  int bits;
  i64 unsettled_rows;
  bool operator==(const Round&) const = default;
};

class RadixRounds : public testing::Test {
 protected:
  template <class T>
  void add_key(TypeId type, const std::vector<T>& values) {
    keys.push_back({.column = static_cast<int>(keys.size())});
    chunk.columns.push_back({{type}, rows, {}, space.upload(values)});
  }

  // Checks the order against that of `key_of`.
  template <class Key>
  std::vector<Round> sort_like(Key key_of) {
    RadixOrder order(space, chunk, keys);
    std::vector<Round> rounds;
    while (order.unsettled_rows() > 0 && rounds.size() < 10) {
      order.survey(space);
      space.stream().synchronize();
      const int bits = order.sort(space);
      order.find_ties(space);
      space.stream().synchronize();
      order.keep_ties(space);
      rounds.push_back({bits, order.unsettled_rows()});
    }
    std::vector<u32> expected(rows);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, {}, key_of);
    EXPECT_EQ(to_host<u32>(space, order.order()), expected);
    return rounds;
  }

  Workspace space = workspace();
  Chunk chunk{rows};
  std::vector<SortKey> keys;
  std::mt19937_64 random{0};
};

TEST_F(RadixRounds, OnlyTheBitsThatVaryAreSorted) {
  std::vector<i64> numbers;
  std::vector<std::string> texts;
  std::vector<StringView> views;
  for (i64 row = 0; row < rows; ++row) {
    numbers.push_back((static_cast<i64>(random() % 8) - 4) * 1024);
    const std::string& text = texts.emplace_back("number " + std::to_string(100 + random() % 900));
    views.push_back(StringView::of(reinterpret_cast<const u8*>(text.data()), text.size()));
  }
  add_key(TypeId::int64, numbers);
  add_key(TypeId::string, views);
  const auto rounds = sort_like([&](u32 row) { return std::pair(numbers[row], texts[row]); });
  EXPECT_EQ(rounds, (std::vector<Round>{{3 + (3 * 4), 0}}));
}

TEST_F(RadixRounds, OnlyRunsWhoseKeysDifferAreSortedAgain) {
  std::vector<u64> first(rows);
  std::vector<u64> second(rows);
  for (i64 row = 0; row < rows / 2; ++row) {
    first[row] = first[row + (rows / 2)] = random();
    second[row] = random();
    second[row + (rows / 2)] = row < 100 ? random() : second[row];
  }
  add_key(TypeId::uint64, first);
  add_key(TypeId::uint64, second);
  const auto rounds = sort_like([&](u32 row) { return std::pair(first[row], second[row]); });
  EXPECT_EQ(rounds, (std::vector<Round>{{64, 200}, {64 - 8, 0}}));
}

}  // namespace
}  // namespace headrace::test
