#include "headrace/plan/query.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "headrace/device/host_memory.hpp"
#include "tests/plan/plan_builders.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

Table random_table(int rows, u64 keys) {
  std::mt19937_64 random(rows);
  Table table(3);
  for (int row = 0; row < rows; ++row) {
    table[0].push_back(static_cast<i64>(random() % keys) - 3);
    table[1].push_back(static_cast<i64>(random() % 2001) - 1000);
    table[2].push_back(random() % 4 == 0 ? 0 : 1);
  }
  return table;
}

Table expected_totals(const Table& table) {
  std::map<i64, std::pair<i64, i64>> groups;
  for (std::size_t row = 0; row < table[0].size(); ++row) {
    if (table[2][row] != 1) continue;
    auto& [sum, last] = groups[table[0][row]];
    sum += table[1][row];
    last = table[1][row];
  }
  Table totals(3);
  for (const auto& [key, group] : groups) {
    totals[0].push_back(key);
    totals[1].push_back(group.first);
    totals[2].push_back(group.second);
  }
  return totals;
}

class Queries : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(budget->reserved(), 0U); }

  std::unique_ptr<Query> start(const Table& table, QuerySettings settings) {
    std::vector<HostFrame> frames;
    frames.push_back(frame_of(table, 333));
    return std::make_unique<Query>(totals_by_key(), std::move(frames), device(),
                                   std::make_shared<CudaMemoryResource>(), budget, settings);
  }

  Table run(const Table& table, QuerySettings settings) { return collect(*start(table, settings)); }

  std::shared_ptr<Budget> budget = std::make_shared<Budget>(std::size_t{1} << 30);
};

TEST_F(Queries, GiveTheSameAnswerHoweverTheyAreCut) {
  for (const u64 keys : {4, 1000}) {
    const Table table = random_table(3000, keys);
    EXPECT_EQ(run(table, {}), expected_totals(table));
    EXPECT_EQ(run(table, {.chunk_bytes = 5000}), expected_totals(table));
    EXPECT_EQ(run(table, {.chunk_bytes = 5000, .hash_mask = 0}), expected_totals(table));
  }
}

TEST_F(Queries, GiveTheSameAnswerWhenPartitioned) {
  const Table table = random_table(3000, 1000);
  for (const std::size_t bytes : {0, 20'000}) {
    for (const u64 mask : {u64{0}, ~u64{0}}) {
      EXPECT_EQ(run(table, {.chunk_bytes = 5000, .partition_bytes = bytes, .hash_mask = mask}),
                expected_totals(table));
    }
  }
}

TEST_F(Queries, OutgrowingTheLimitIsACleanError) {
  budget = std::make_shared<Budget>(200'000);
  const Table few_groups = random_table(20'000, 4);
  EXPECT_EQ(error_from([&] { run(random_table(20'000, 1'000'000), {}); }),
            ErrorKind::out_of_memory);
  EXPECT_EQ(run(few_groups, {}), expected_totals(few_groups));
}

TEST_F(Queries, EachAllocationMayFail) {
  if (!device().is_host()) GTEST_SKIP() << "only the host device fails on request";
  const Table table = random_table(300, 100);
  for (u64 successes = 0;; ++successes) {
    fail_host_device_allocation_after(successes);
    Table result;
    const auto error = error_from([&] { result = run(table, {.chunk_bytes = 2000}); });
    fail_host_device_allocation_after(std::nullopt);
    ASSERT_EQ(budget->reserved(), 0U);
    if (error == ErrorKind::out_of_memory) continue;
    EXPECT_EQ(result, expected_totals(table));
    EXPECT_GT(successes, 20U);
    break;
  }
}

TEST_F(Queries, AnAllocationMayFailWhilePartitioning) {
  if (!device().is_host()) GTEST_SKIP() << "only the host device fails on request";
  const Table table = random_table(200, 100);
  for (u64 successes = 0;; successes += 1 + (successes / 6)) {
    fail_host_device_allocation_after(successes);
    Table result;
    const auto error =
        error_from([&] { result = run(table, {.chunk_bytes = 2000, .partition_bytes = 0}); });
    fail_host_device_allocation_after(std::nullopt);
    ASSERT_EQ(budget->reserved(), 0U);
    if (error == ErrorKind::out_of_memory) continue;
    EXPECT_EQ(result, expected_totals(table));
    EXPECT_GT(successes, 150U) << "each piece is allocated alone";
    break;
  }
}

TEST_F(Queries, MayBeDroppedAtAnyMoment) {
  const Table table = random_table(3000, 1000);
  for (int wait = 0; wait < 20; ++wait) {
    const std::chrono::microseconds delay(wait * wait * 50);
    start(table, {.chunk_bytes = 2000})->wait_for(delay);
    start(table, {.chunk_bytes = 2000, .partition_bytes = 0})->wait_for(delay);
    ASSERT_EQ(budget->reserved(), 0U);
  }
}

TEST_F(Queries, RefuseToAgreeAmongRanksWithoutACommunicator) {
  const Table table = random_table(10, 4);
  EXPECT_EQ(error_from([&] { run(table, {.rank = 1, .ranks = 2}); }), ErrorKind::unsupported);
}

}  // namespace
}  // namespace headrace::test
