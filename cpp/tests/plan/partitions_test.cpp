#include "headrace/operators/partitions.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <string>

#include "headrace/column/string_view.hpp"
#include "headrace/compute/gather.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

// For each partition, the first column's values.
using Contents = std::vector<std::vector<u32>>;

std::vector<u32> count_from(u32 first, u32 rows) {
  std::vector<u32> values(rows);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Task<> take_all(RowStore& rows, Workspace& workspace, Chunk& all) {
  if (!rows.empty()) all = co_await rows.take_all(workspace);
}

class Partitioning : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(budget->reserved(), 0U); }

  template <class T>
  Column column(TypeId type, const std::vector<T>& values) {
    return {{type}, std::ssize(values), {}, space.upload(values)};
  }

  // Rows numbered from `first`, and a key.
  Chunk keyed(u32 first, Column key) {
    return {key.size, {column(TypeId::uint32, count_from(first, key.size)), std::move(key)}};
  }

  Column long_words(const std::vector<u32>& numbers) {
    std::vector<StringView> views;
    std::vector<Buffer> heaps;
    for (const u32 number : numbers) {
      const std::string text = "a word that is not inline " + std::to_string(number);
      heaps.push_back(space.upload_bytes(std::as_bytes(std::span(text))));
      views.push_back(StringView::of(reinterpret_cast<const u8*>(text.data()), text.size()));
      views.back().rest = reinterpret_cast<u64>(heaps.back().data());
    }
    Column words = column(TypeId::string, views);
    words.heaps = heaps;
    return words;
  }

  Contents split(const std::vector<Chunk>& chunks, int count, int level = 0, u64 mask = ~u64{0}) {
    space.stream().synchronize();
    Context context(device(), std::make_shared<CudaMemoryResource>(), budget, {.hash_mask = mask});
    Workspace workspace = context.workspace();
    Partitions partitions(context, {1}, count, level);
    for (const Chunk& chunk : chunks) {
      context.spawn(partitions.add(workspace, chunk));
      context.join();
    }
    context.spawn(partitions.flush(workspace));
    context.join();
    context.throw_if_failed();

    Contents contents(count);
    for (int partition = 0; partition < count; ++partition) {
      const i64 rows = partitions[partition].rows();
      const std::size_t left = budget->reserved() - partitions[partition].bytes();
      Chunk all;
      context.spawn(take_all(partitions[partition], workspace, all));
      context.join();
      if (rows > 0) contents[partition] = to_host<u32>(workspace, all.columns[0].data);
      all = {};
      EXPECT_EQ(std::ssize(contents[partition]), rows);
      EXPECT_LE(budget->reserved(), left) << "a partition is freed alone";
      EXPECT_TRUE(partitions[partition].empty());
    }
    return contents;
  }

  // The partition of each row.
  static std::vector<int> homes(const Contents& contents) {
    std::map<u32, int> by_row;
    for (int partition = 0; partition < std::ssize(contents); ++partition) {
      EXPECT_TRUE(std::ranges::is_sorted(contents[partition])) << "rows keep their order";
      for (const u32 row : contents[partition]) EXPECT_TRUE(by_row.emplace(row, partition).second);
    }
    std::vector<int> partitions;
    partitions.reserve(by_row.size());
    for (const auto& [row, partition] : by_row) partitions.push_back(partition);
    return partitions;
  }

  Workspace space = workspace();
  std::shared_ptr<Budget> budget = std::make_shared<Budget>(std::size_t{1} << 30);
};

TEST_F(Partitioning, EqualKeysMeetAndOthersSpread) {
  const Column keys = column(TypeId::uint32, count_from(0, 3000));
  for (const int count : {1, 2, 7, 16}) {
    const Contents contents = split({keyed(0, keys), Chunk{}, keyed(3000, keys)}, count);
    const std::vector<int> home = homes(contents);
    ASSERT_EQ(home.size(), 6000U);
    EXPECT_TRUE(std::equal(home.begin(), home.begin() + 3000, home.begin() + 3000));
    for (const auto& rows : contents) EXPECT_GT(std::ssize(rows), 4500 / count);
  }
}

TEST_F(Partitioning, ADeeperLevelSplitsAPartitionAgain) {
  const std::vector<u32> one = split({keyed(0, column(TypeId::uint32, count_from(0, 800)))}, 4)[0];
  const Chunk again = keyed(0, column(TypeId::uint32, one));
  EXPECT_EQ(split({again}, 4)[0].size(), one.size());
  for (const auto& rows : split({again}, 4, 1)) EXPECT_GT(rows.size(), one.size() / 8);
  EXPECT_EQ(split({again}, 4, 1, 0)[0].size(), one.size()) << "the mask makes hashes collide";
}

TEST_F(Partitioning, ValuesCountAndNotHowTheyAreStored) {
  std::vector<u32> backwards = count_from(0, 50);
  std::ranges::reverse(backwards);
  const Column words = long_words(count_from(0, 50));
  Column coded = column(TypeId::string, backwards);
  coded.dictionary = std::make_shared<Column>(long_words(backwards));
  const Chunk selected = select_rows(space, {50, {long_words(backwards)}}, space.upload(backwards));

  const Contents expected = split({keyed(0, words)}, 8);
  EXPECT_LT(expected[0].size(), 25U);
  EXPECT_EQ(split({keyed(0, coded)}, 8), expected);
  EXPECT_EQ(split({keyed(0, selected.columns[0])}, 8), expected);
}

TEST_F(Partitioning, ZerosNansAndNullsAreEachOneKey) {
  const f64 nan = std::numeric_limits<f64>::quiet_NaN();
  Column keys = column(TypeId::float64, std::vector<f64>{0.0, -0.0, nan, -nan, 1.0, 2.0});
  keys.validity = space.upload(std::vector<u8>{1, 1, 1, 1, 0, 0});
  const std::vector<int> home = homes(split({keyed(0, keys)}, 1000));
  ASSERT_EQ(home.size(), 6U);
  for (const int row : {0, 2, 4}) EXPECT_EQ(home[row], home[row + 1]);
  EXPECT_EQ(std::set(home.begin(), home.end()).size(), 3U);
}

}  // namespace
}  // namespace headrace::test
