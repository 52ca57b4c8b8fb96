// One contract for each primitive's CUB body and its host loop.
#include "headrace/compute/primitives.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

class Primitives : public testing::TestWithParam<u32> {
 protected:
  std::vector<u64> random_values() {
    std::vector<u64> values(GetParam());
    std::ranges::generate(values, std::mt19937_64(GetParam()));
    return values;
  }

  Workspace space = workspace();
};

INSTANTIATE_TEST_SUITE_P(Sizes, Primitives, testing::Values(1, 31, 4097, 50'000));

TEST_P(Primitives, SelectMarked) {
  std::vector<u8> marks;
  std::vector<u32> expected;
  for (const u64 value : random_values()) {
    if (value % 3 != 0) expected.push_back(marks.size());
    marks.push_back(value % 3);
  }
  const Selection selection = select_marked(space, space.upload(marks), std::ssize(expected));
  EXPECT_EQ(to_host<u64>(space, selection.count), std::vector<u64>{expected.size()});
  EXPECT_EQ(to_host<u32>(space, selection.indexes), expected);
}

TEST_P(Primitives, ExclusiveSum) {
  const std::vector<u64> values = random_values();
  std::vector<u64> expected(values.size());
  std::exclusive_scan(values.begin(), values.end(), expected.begin(), u64{0});
  const Buffer buffer = space.upload(values);
  exclusive_sum(space, buffer);
  EXPECT_EQ(to_host<u64>(space, buffer), expected);
}

TEST_P(Primitives, SortPairsIsStableAndLooksAtTheLowBitsAlone) {
  const std::vector<u64> values = random_values();
  for (const int bits : {1, 9, 64}) {
    std::vector<u32> rows(values.size());
    std::iota(rows.begin(), rows.end(), 0);
    Buffer keys = space.upload(values);
    Buffer moved = space.upload(rows);
    sort_pairs(space, keys, moved, bits);
    std::ranges::stable_sort(rows, {}, [&](u32 row) { return values[row] << (64 - bits); });
    EXPECT_EQ(to_host<u32>(space, moved), rows) << bits << " bits";
  }
}

}  // namespace
}  // namespace headrace::test
