#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <random>
#include <utility>

#include "headrace/comm/collectives.hpp"
#include "tests/plan/plan_builders.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

constexpr int rank_count = 3;

// Two in three rows have the key 0.
Table skewed_table(int rows) {
  std::mt19937_64 random(rows);
  Table table(3);
  for (int row = 0; row < rows; ++row) {
    table[0].push_back(random() % 3 == 0 ? static_cast<i64>(random() % 400) : 0);
    table[1].push_back(row);
    table[2].push_back(1);
  }
  return table;
}

// Each row beside its key's total, in order.
Plan rows_with_totals() {
  Plan plan = totals_by_key();
  plan.nodes.back() = {Join{.kind = Join::Kind::left,
                            .left = {{0}, {1}},
                            .right = {{0}, {1}},
                            .order = Join::Order::left},
                       {0, 2}};
  plan.nodes.push_back({RowIndex{}, {3}});
  plan.nodes.push_back({RowSlice{-900, 800}, {4}});
  plan.names = {"value", "sum", "index"};
  return plan;
}

class Ranks : public testing::Test {
 protected:
  void SetUp() override {
    std::vector<comm::Bytes> addresses;
    for (int rank = 0; rank < rank_count; ++rank) {
      try {
        communicators.push_back(comm::Communicator::over_ucx(device()));
      } catch (const Error& error) {
        GTEST_SKIP() << error.what();
      }
      addresses.push_back(communicators.back()->address());
    }
    for (int rank = 0; rank < rank_count; ++rank) communicators[rank]->connect(rank, addresses);
  }

  void TearDown() override {
    for (const auto& budget : budgets) EXPECT_EQ(budget->reserved(), 0U);
  }

  std::unique_ptr<Query> start(const Plan& plan, const Team& team,
                               std::shared_ptr<ScanCache> cache = nullptr) {
    std::vector<HostFrame> frames;
    frames.push_back(frame_of(table, 333));
    budgets.push_back(std::make_shared<Budget>(std::size_t{1} << 30));
    const QuerySettings settings{.chunk_bytes = 8192, .partition_bytes = 8192};
    return std::make_unique<Query>(plan, std::move(frames), device(),
                                   std::make_shared<CudaMemoryResource>(), budgets.back(), settings,
                                   std::move(cache), team);
  }

  std::vector<std::unique_ptr<Query>> start_all(const Plan& plan) {
    std::vector<std::unique_ptr<Query>> queries;
    queries.reserve(communicators.size());
    for (const auto& communicator : communicators) {
      queries.push_back(start(plan, {communicator, next_query}));
    }
    ++next_query;
    return queries;
  }

  static Table collect_all(const std::vector<std::unique_ptr<Query>>& queries) {
    std::vector<std::future<Table>> parts;
    parts.reserve(queries.size());
    for (const auto& query : queries) {
      parts.push_back(std::async(std::launch::async, [&query] { return collect(*query); }));
    }
    Table whole(queries.front()->schema().size());
    for (std::future<Table>& future : parts) {
      const Table part = future.get();
      for (std::size_t i = 0; i < part.size(); ++i) {
        whole[i].insert(whole[i].end(), part[i].begin(), part[i].end());
      }
    }
    return whole;
  }

  const Table table = skewed_table(1500);
  std::vector<std::shared_ptr<comm::Communicator>> communicators;
  std::vector<std::shared_ptr<Budget>> budgets;
  u64 next_query = 0;
};

TEST_F(Ranks, GiveWhatOneRankGives) {
  const Plan plan = rows_with_totals();
  const Table expected = collect(*start(plan, {}));
  ASSERT_EQ(expected[0].size(), 800U);
  const auto queries = start_all(plan);
  EXPECT_EQ(collect_all(queries), expected);
  EXPECT_EQ(std::ranges::count(queries[0]->metrics(), "split", &OperatorMetrics::distribution), 1);
}

TEST_F(Ranks, EndWhenOneIsDroppedAndRunTheNextQuery) {
  const u64 number = next_query++;
  const std::unique_ptr<Query> first = start(rows_with_totals(), {communicators[0], number});
  start(rows_with_totals(), {communicators[1], number}).reset();
  const std::unique_ptr<Query> late = start(rows_with_totals(), {communicators[2], number});
  EXPECT_EQ(error_from([&] { collect(*first); }), ErrorKind::cancelled);
  EXPECT_EQ(error_from([&] { collect(*late); }), ErrorKind::cancelled);
  EXPECT_EQ(collect_all(start_all(totals_by_key())), collect(*start(totals_by_key(), {})));
}

// Returns once each rank has all that was sent to it, since a link keeps its order.
void flush(const std::vector<std::shared_ptr<comm::Communicator>>& communicators) {
  std::vector<std::future<std::vector<comm::Bytes>>> gathers;
  gathers.reserve(communicators.size());
  for (const auto& each : communicators) {
    gathers.push_back(
        std::async(std::launch::async, [&each] { return comm::all_gather_now(each, {}); }));
  }
  for (auto& gather : gathers) gather.get();
}

TEST_F(Ranks, OneThatStartsAfterAnotherHasFailedEnds) {
  communicators[1]->abort(0, std::make_exception_ptr(Error(ErrorKind::io, "no disk")));
  flush(communicators);
  const std::unique_ptr<Query> late = start(rows_with_totals(), {communicators[0], 0});
  ASSERT_TRUE(late->wait_for(std::chrono::seconds(60)));
  EXPECT_EQ(error_from([&] { collect(*late); }), ErrorKind::io);
}

TEST_F(Ranks, ALossWakesNothingOfAQueryThatIsBeingDropped) {
  // No cache, but it goes with the stages.
  std::shared_ptr<ScanCache> hook(nullptr, [this](ScanCache*) { communicators[1]->close(); });
  std::vector<std::unique_ptr<Query>> queries;
  queries.reserve(communicators.size());
  for (const auto& communicator : communicators) {
    queries.push_back(start(totals_by_key(), {communicator, 0}, std::exchange(hook, nullptr)));
  }
  collect_all(queries);
  std::atomic<bool> is_woken = false;
  queries[0]->context().on_failure([&is_woken] { is_woken = true; });
  queries[0].reset();
  EXPECT_FALSE(is_woken);
}

}  // namespace
}  // namespace headrace::test
