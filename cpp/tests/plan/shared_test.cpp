#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "headrace/device/host_memory.hpp"
#include "headrace/plan/query.hpp"
#include "headrace/plan/rewrite.hpp"
#include "tests/plan/plan_builders.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

using Op = Instruction::Op;
using Values = std::vector<i64>;

constexpr i64 height = 400;

DataType number() { return {TypeId::int64}; }
Instruction column(int index) { return {Op::column, number(), index}; }
PlanNode scan() { return {FrameScan{0, {number(), number()}}}; }
Program pick(int index) { return {{column(index)}, {0}}; }

// The first column, where the second is 1.
Program odd_rows() {
  return {{column(0),
           column(1),
           {.op = Op::literal, .type = number(), .values = {{1, 0, 0, 0, 0, 0, 0, 0}}},
           {.op = Op::call, .type = {TypeId::boolean}, .function = "equal", .arguments = {1, 2}},
           {.op = Op::filter, .arguments = {3}}},
          {0}};
}

Values range(i64 begin, i64 end, i64 step = 1) {
  Values values;
  for (i64 value = begin; value < end; value += step) values.push_back(value);
  return values;
}

Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Plans over a frame of the rows (i, i % 2), in chunks of a few rows.
class Graphs : public testing::Test {
 protected:
  Graphs() : table{range(0, height), {}} {
    for (const i64 value : table[0]) table[1].push_back(value % 2);
  }

  void start(std::vector<PlanNode> nodes, std::size_t columns) {
    std::vector<HostFrame> frames;
    frames.push_back(frame_of(table, 77));
    query = std::make_unique<Query>(
        Plan{std::move(nodes), std::vector<std::string>(columns)}, std::move(frames), device(),
        std::make_shared<CudaMemoryResource>(), budget, QuerySettings{.chunk_bytes = 160});
  }

  Table run(std::vector<PlanNode> nodes, std::size_t columns = 1) {
    start(std::move(nodes), columns);
    Table result = collect(*query);
    EXPECT_EQ(budget->reserved(), 0U) << "the end comes only once all memory is free";
    return result;
  }

  // The rows of the first column in each range, side by side.
  Table beside(const HorizontalConcat& concat, const std::vector<RowSlice>& ranges) {
    std::vector<PlanNode> nodes{scan(), {pick(0), {0}}};
    for (const RowSlice& rows : ranges) nodes.push_back({rows, {1}});
    std::vector<int> inputs(ranges.size());
    std::iota(inputs.begin(), inputs.end(), 2);
    nodes.push_back({concat, inputs});
    return run(std::move(nodes), ranges.size());
  }

  // Reads the filtered rows once after a full drain, and twice in step.
  static std::vector<PlanNode> diamond() {
    return {scan(),
            {odd_rows(), {0}},
            {Sort{{SortKey{0}}}, {1}},
            {Concat{}, {2, 1}},
            {HorizontalConcat{}, {1, 3}}};
  }

  Table table;
  std::shared_ptr<Budget> budget = std::make_shared<Budget>(std::size_t{1} << 30);
  std::unique_ptr<Query> query;
};

TEST_F(Graphs, ASharedNodeRunsOnce) {
  const Values odd = range(1, height, 2);
  EXPECT_EQ(run(diamond(), 2), (Table{joined(odd, Values(odd.size(), null)), joined(odd, odd)}));
  const std::vector<OperatorMetrics> metrics = query->metrics();
  ASSERT_EQ(metrics.size(), 5U);
  EXPECT_EQ(metrics[0].rows_out, height);
  EXPECT_EQ(metrics[1].rows_in, height);
  EXPECT_EQ(metrics[1].rows_out, height / 2);
  EXPECT_EQ(metrics[4].rows_in, height / 2 * 3);
}

TEST_F(Graphs, TheProducerStopsWhenNobodyCanWantMore) {
  // The concat's later inputs never start.
  EXPECT_EQ(run({scan(),
                 {odd_rows(), {0}},
                 {Sort{{SortKey{0}}}, {1}},
                 {Concat{}, {1, 2, 1}},
                 {RowSlice{0, 3}, {3}}}),
            (Table{{1, 3, 5}}));
  EXPECT_LT(query->metrics()[0].rows_out, height / 2);

  EXPECT_EQ(beside({}, {{0, 2}, {30, 2}}), (Table{{0, 1}, {30, 31}}));
  EXPECT_LT(query->metrics()[0].rows_out, height / 2);
}

TEST_F(Graphs, ReadersMayComeInAnyOrder) {
  std::mt19937 random(7);
  for (int round = 0; round < 20; ++round) {
    std::vector<PlanNode> nodes{scan(), {odd_rows(), {0}}};
    std::vector<Values> expected{{}, range(1, height, 2)};
    std::vector<int> readable{1};
    for (int step = 0; step < 7; ++step) {
      const int first = readable.back();
      const int second = readable[random() % readable.size()];
      Values values = expected[first];
      const i64 length = static_cast<i64>(random() % 150);
      switch (random() % 5) {
        case 0:
          nodes.push_back({RowSlice{0, length}, {first}});
          values.resize(std::min(length, std::ssize(values)));
          break;
        case 1:
          nodes.push_back({Sort{{SortKey{0}}}, {first}});
          std::ranges::sort(values);
          break;
        case 2:
          nodes.push_back({Concat{}, {first, second}});
          values = joined(values, expected[second]);
          break;
        case 3:
          nodes.push_back({Concat{}, {second, first}});
          values = joined(expected[second], values);
          break;
        default:
          nodes.push_back({HorizontalConcat{}, {second, first}});
          nodes.push_back({pick(1), {first + 1}});
          nodes.push_back({RowSlice{0, std::ssize(values)}, {first + 2}});
      }
      expected.resize(nodes.size(), values);
      readable.push_back(static_cast<int>(nodes.size()) - 1);
    }
    ASSERT_EQ(run(nodes), Table{expected.back()}) << "round " << round;
  }
}

TEST_F(Graphs, MayBeCancelledAtAnyMoment) {
  for (int wait = 0; wait < 30; ++wait) {
    start(diamond(), 2);
    query->wait_for(std::chrono::microseconds(wait * wait * 10));
    query->context().cancel();
    query->context().join();
    ASSERT_EQ(budget->reserved(), 0U);
  }
}

TEST_F(Graphs, AnAllocationMayFail) {
  if (!device().is_host()) GTEST_SKIP() << "only the host device fails on request";
  for (u64 successes = 0; successes < 200; successes += 7) {
    fail_host_device_allocation_after(successes);
    const auto error = error_from([&] { run(diamond(), 2); });
    fail_host_device_allocation_after(std::nullopt);
    EXPECT_EQ(error, ErrorKind::out_of_memory);
    ASSERT_EQ(budget->reserved(), 0U);
  }
}

TEST_F(Graphs, ATowerOfDiamondsIsLoweredInLinearTime) {
  std::vector<PlanNode> nodes{scan(), {pick(0), {0}}};
  for (int level = 0; level < 100; ++level) {
    const int top = static_cast<int>(nodes.size()) - 1;
    nodes.push_back({Concat{}, {top, top}});
    nodes.push_back({RowSlice{0, 3}, {top + 1}});
  }
  EXPECT_EQ(run(nodes), (Table{{0, 1, 2}}));
  EXPECT_EQ(query->metrics().size(), nodes.size());
}

TEST_F(Graphs, RowsAreNumberedAcrossChunks) {
  EXPECT_EQ(run({scan(), {odd_rows(), {0}}, {RowIndex{}, {1}}}, 2),
            (Table{range(1, height, 2), range(0, height / 2)}));
}

TEST_F(Graphs, ShortInputsEndInNullsOrFail) {
  EXPECT_EQ(beside({}, {{3, 45}, {7, 1}, {0, 0}}),
            (Table{range(3, 48), joined({7}, Values(44, null)), Values(45, null)}));
  const HorizontalConcat strict{Failure{ErrorKind::compute, "heights differ"}};
  EXPECT_EQ(beside(strict, {{3, 45}, {7, 45}}), (Table{range(3, 48), range(7, 52)}));
  EXPECT_EQ(error_from([&] { beside(strict, {{3, 45}, {7, 44}}); }), ErrorKind::compute);
  EXPECT_EQ(error_from([&] { beside(strict, {{3, 1}, {7, 44}}); }), ErrorKind::compute);
}

TEST_F(Graphs, OnlyAnInputOfOneRowIsBroadcast) {
  const HorizontalConcat concat{Failure{ErrorKind::compute, "heights differ"}, true};
  EXPECT_EQ(beside(concat, {{7, 1}, {3, 45}}), (Table{Values(45, 7), range(3, 48)}));
  EXPECT_EQ(beside(concat, {{7, 1}, {3, 1}}), (Table{{7}, {3}}));
  EXPECT_EQ(beside(concat, {{7, 1}, {3, 0}}), Table(2));
  for (i64 offset = 0; offset < 12; ++offset) {
    EXPECT_EQ(error_from([&] { beside(concat, {{offset, 2}, {3, 45}}); }), ErrorKind::compute);
  }
}

TEST(SharedPrograms, AreFusedOnlyIfTheyDoNoWork) {
  const auto nodes_after_rewriting = [](const Program& shared) {
    return rewrite(
               {{scan(), {shared, {0}}, {pick(0), {1}}, {pick(0), {1}}, {Concat{}, {2, 3}}}, {""}})
        .nodes.size();
  };
  EXPECT_EQ(nodes_after_rewriting(odd_rows()), 5U);
  EXPECT_EQ(nodes_after_rewriting(pick(1)), 4U);
}

TEST(ConcurrentScans, AddUpSideBySideButNotInTurn) {
  const PlanNode file{ParquetScanRequest{}};
  EXPECT_EQ(concurrent_scans({{scan()}, {}}), 1);
  EXPECT_EQ(concurrent_scans({{file, file, {Concat{}, {0, 1}}}, {}}), 1);
  EXPECT_EQ(concurrent_scans({{file, {Join{}, {0, 0}}}, {}}), 1);
  EXPECT_EQ(concurrent_scans({{file,
                               file,
                               {Join{}, {0, 1}},
                               file,
                               {Concat{}, {2, 3}},
                               file,
                               {HorizontalConcat{}, {4, 5}}},
                              {}}),
            3);
}

}  // namespace
}  // namespace headrace::test
