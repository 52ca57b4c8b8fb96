#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "headrace/compute/join_table.hpp"
#include "headrace/memory/pool.hpp"
#include "headrace/plan/filter_routes.hpp"
#include "headrace/plan/rewrite.hpp"
#include "tests/plan/plan_builders.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

using Kind = Join::Kind;
using Pairs = std::vector<std::pair<i64, i64>>;

PlanNode scan(int frame) { return {FrameScan{frame, {{TypeId::int64}, {TypeId::int64}}}}; }

// Columns (key, row number). Keys are multiples of `spacing`.
Table side(int rows, u64 keys, i64 spacing, unsigned seed) {
  std::mt19937 random(seed);
  Table table(2);
  for (int row = 0; row < rows; ++row) {
    table[0].push_back((static_cast<i64>(keys == 0 ? row : random() % keys) - 5) * spacing);
    table[1].push_back(row);
  }
  return table;
}

bool has_only_left_rows(Kind kind) { return kind == Kind::semi || kind == Kind::anti; }

Join join_of(Kind kind) {
  Join join{kind, {{0}, {1}}, {{0}, {1}}};
  if (has_only_left_rows(kind)) join.right.outputs.clear();
  return join;
}

bool meets(const Join& join, i64 left, i64 right) {
  const std::array outcomes{left == right, left<right, left <= right, left> right, left >= right};
  return join.left.keys.empty() || outcomes.at(static_cast<std::size_t>(join.comparison));
}

// In the left input's order.
Pairs nested_loops(const Join& join, const Table& left, const Table& right) {
  Pairs pairs;
  std::vector<bool> right_matched(right[0].size());
  for (const i64 l : left[1]) {
    bool matched = false;
    for (const i64 r : right[1]) {
      if (!meets(join, left[0][l], right[0][r])) continue;
      matched = right_matched[r] = true;
      if (!has_only_left_rows(join.kind)) pairs.emplace_back(l, r);
    }
    const bool keeps =
        join.kind == Kind::left || join.kind == Kind::full || join.kind == Kind::anti;
    if (matched ? join.kind == Kind::semi : keeps) pairs.emplace_back(l, null);
  }
  for (const i64 r : right[1]) {
    const bool keeps = join.kind == Kind::right || join.kind == Kind::full;
    if (keeps && !right_matched[r]) pairs.emplace_back(null, r);
  }
  return pairs;
}

Pairs run(const Join& join, const Table& left, const Table& right, QuerySettings settings) {
  std::vector<HostFrame> frames;
  frames.push_back(frame_of(left, 50));
  frames.push_back(frame_of(right, 50));
  const std::vector<std::string> names(has_only_left_rows(join.kind) ? 1 : 2);
  Query query({{scan(0), scan(1), {join, {0, 1}}}, names}, std::move(frames), device(),
              settings.hash_mask == 0 ? std::shared_ptr<MemoryResource>(default_pool(device()))
                                      : std::make_shared<CudaMemoryResource>(),
              std::make_shared<Budget>(1 << 30), settings);
  const Table result = collect(query);
  Pairs pairs;
  for (std::size_t row = 0; row < result[0].size(); ++row) {
    pairs.emplace_back(result[0][row], result.size() > 1 ? result[1][row] : null);
  }
  return pairs;
}

void check_unordered(const Join& join, const Table& left, const Table& right,
                     QuerySettings settings) {
  Pairs found = run(join, left, right, settings);
  Pairs expected = nested_loops(join, left, right);
  std::ranges::sort(found);
  std::ranges::sort(expected);
  EXPECT_EQ(found, expected);
}

class Joins : public testing::TestWithParam<Kind> {};

INSTANTIATE_TEST_SUITE_P(Kinds, Joins,
                         testing::Values(Kind::inner, Kind::left, Kind::right, Kind::full,
                                         Kind::semi, Kind::anti));

TEST_P(Joins, MatchNestedLoopsWhicheverSideIsBuilt) {
  const Join join = join_of(GetParam());
  for (const i64 spacing : {i64{1}, i64{1} << 40, i64{1} << 56}) {
    const Table large = side(200, 60, spacing, 1);
    for (const Table& small :
         {side(0, 0, 1, 0), side(30, 0, spacing, 2), side(30, 90, spacing, 3)}) {
      check_unordered(join, small, large, {.chunk_bytes = 1600});
      check_unordered(join, large, small, {.chunk_bytes = 1600, .hash_mask = 0});
    }
  }
}

TEST_P(Joins, GiveTheSameRowsAPartitionAtATime) {
  check_unordered(join_of(GetParam()), side(150, 90, 1, 4), side(100, 90, 1, 5),
                  {.chunk_bytes = 1600, .partition_bytes = 1000});
}

TEST(Join, ProbesEveryRowOfItsPartitionsWithTheSmallestChunks) {
  check_unordered(join_of(Kind::left), side(30, 20, 1, 4), side(16, 0, 1, 5),
                  {.chunk_bytes = 1, .partition_bytes = 600});
}

TEST_P(Joins, GiveTheSameRowsABlockAtATimeIfNoHashSplitsThem) {
  const Join join = join_of(GetParam());
  const Table small = side(60, 50, 1, 4);
  const Table large = side(110, 90, 1, 5);
  const QuerySettings colliding{.chunk_bytes = 1000, .partition_bytes = 0, .hash_mask = 0};
  check_unordered(join, small, large, colliding);
  check_unordered(join, large, small, colliding);
  check_unordered(join, side(50, 1, 1, 6), side(40, 2, 1, 7),
                  {.chunk_bytes = 1000, .partition_bytes = 0});
}

TEST_P(Joins, FollowTheLeftInputOnRequest) {
  Join join = join_of(GetParam());
  join.order = Join::Order::left;
  const Table left = side(60, 40, 1, 6);
  const Table right = side(200, 60, 1, 7);
  EXPECT_EQ(run(join, left, right, {.chunk_bytes = 800}), nested_loops(join, left, right));
  EXPECT_EQ(run(join, left, right, {.chunk_bytes = 3000, .partition_bytes = 0}),
            nested_loops(join, left, right));
}

TEST(Join, ComparesByInequalityOrNotAtAll) {
  using enum Join::Comparison;
  const Table small = side(9, 12, 1, 8);
  const Table large = side(60, 16, 1, 9);
  for (const Join::Comparison comparison : {equal, less, less_equal, greater, greater_equal}) {
    Join join = join_of(Kind::inner);
    join.comparison = comparison;
    if (comparison == equal) join.left.keys = join.right.keys = {};
    check_unordered(join, small, large, {.chunk_bytes = 1600});
    check_unordered(join, large, small, {.chunk_bytes = 1600});
    check_unordered(join, large, small, {.chunk_bytes = 200, .partition_bytes = 0});
  }
}

TEST(Join, FindsARepeatedKeyInAnotherBlock) {
  Join join = join_of(Kind::inner);
  join.left.if_keys_repeat = Failure{ErrorKind::compute, "repeats"};
  const QuerySettings colliding{.chunk_bytes = 1000, .partition_bytes = 0, .hash_mask = 0};
  Table left = side(100, 0, 1, 2);
  check_unordered(join, left, side(40, 30, 1, 1), colliding);
  left[0].back() = left[0].front();
  EXPECT_EQ(error_from([&] { run(join, left, side(40, 30, 1, 1), colliding); }),
            ErrorKind::compute);
}

TEST(Join, RefusesRepeatedKeysOnTheSideThatForbidsThem) {
  Join join = join_of(Kind::inner);
  join.left.if_keys_repeat = Failure{ErrorKind::compute, "repeats"};
  for (const int other_rows : {5, 500}) {
    const Table other = side(other_rows, 3, 1, 1);
    EXPECT_EQ(error_from([&] { run(join, side(50, 20, 1, 2), other, {}); }), ErrorKind::compute);
    check_unordered(join, side(50, 0, 1, 2), other, {});
  }
}

TEST(Join, ChoosesItsTableFromTheKeys) {
  const auto kind_for = [](i128 greatest, ProbeYield yield) {
    return JoinTable({1000, {{{TypeId::int64}, 1000}}}, {yield}, {KeyRange{0, greatest}}).kind();
  };
  EXPECT_EQ(kind_for(4000, ProbeYield::matches), JoinIndex::Kind::direct);
  EXPECT_EQ(kind_for(100'000, ProbeYield::matches), JoinIndex::Kind::packed);
  EXPECT_EQ(kind_for(100'000, ProbeYield::once_if_matched), JoinIndex::Kind::bitmap);
  EXPECT_EQ(kind_for(i128{1} << 40, ProbeYield::once_if_matched), JoinIndex::Kind::packed);
  EXPECT_EQ(kind_for((i128{1} << 54) - 1, ProbeYield::matches), JoinIndex::Kind::packed);
  EXPECT_EQ(kind_for(i128{1} << 54, ProbeYield::matches), JoinIndex::Kind::hashed);
}

// The routes of an inner join whose left input is the last of these nodes.
std::vector<FilterRoute> routes_into(std::vector<PlanNode> nodes, int key) {
  const auto last = static_cast<int>(nodes.size()) - 1;
  nodes.push_back(scan(0));
  nodes.push_back({Join{Kind::inner, {{key}}, {{0}}}, {last, last + 1}});
  const Plan plan{nodes, {}};
  return filter_routes(plan, count_readers(plan), last + 2, 0);
}

// The reader, its input and the column at which each route ends.
using Ends = std::vector<std::array<int, 3>>;

Ends ends_of(std::vector<PlanNode> nodes, int key) {
  Ends ends;
  for (const FilterRoute& route : routes_into(std::move(nodes), key)) {
    ends.push_back({route.reader, route.input, route.column});
  }
  return ends;
}

TEST(FilterRoutes, PassOnlyWhereDroppingRowsIsHarmless) {
  const auto below = [](Kind kind) {
    return std::vector<PlanNode>{scan(0), scan(0), {Join{kind, {{0}, {0}}, {{1}, {0}}}, {0, 1}}};
  };
  EXPECT_EQ(ends_of(below(Kind::inner), 0), (Ends{{2, 1, 1}, {2, 0, 0}}));
  EXPECT_EQ(ends_of(below(Kind::inner), 1), (Ends{{2, 1, 0}}));
  EXPECT_EQ(ends_of(below(Kind::left), 1), (Ends{{4, 0, 1}}));
  EXPECT_EQ(ends_of(below(Kind::full), 0), (Ends{{4, 0, 0}}));

  std::vector<PlanNode> totals = totals_by_key().nodes;
  EXPECT_EQ(ends_of(totals, 0), (Ends{{1, 0, 0}}));
  EXPECT_EQ(ends_of(totals, 1), (Ends{{3, 0, 1}}));
  std::get<Program>(totals[1].operation).instructions[4].failure.emplace();
  EXPECT_EQ(ends_of(totals, 0), (Ends{{2, 0, 0}}));

  EXPECT_EQ(ends_of({scan(0), {Sort{{SortKey{1}}, 5}, {0}}}, 0), (Ends{{3, 0, 0}}));
  EXPECT_EQ(ends_of({scan(0), {RowSlice{0, 5}, {0}}}, 0), (Ends{{3, 0, 0}}));
  EXPECT_EQ(ends_of({scan(0), {Concat{}, {0, 0}}}, 0), (Ends{{1, 1, 0}, {1, 0, 0}}));
}

TEST(FilterRoutes, AreDirectUntilTheyPassAnOperatorThatWorks) {
  EXPECT_TRUE(routes_into({scan(0)}, 0).at(0).is_direct);
  EXPECT_FALSE(routes_into(totals_by_key().nodes, 0).at(0).is_direct);
}

}  // namespace
}  // namespace headrace::test
