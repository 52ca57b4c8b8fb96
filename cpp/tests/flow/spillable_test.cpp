#include "headrace/flow/spillable.hpp"

#include <gtest/gtest.h>

#include <random>

#include "headrace/column/string_view.hpp"
#include "headrace/compute/gather.hpp"
#include "headrace/flow/spill/spiller.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

constexpr std::size_t limit = std::size_t{256} << 10;
constexpr i64 rows = 1000;

std::vector<u64> values_of(u64 seed) {
  std::mt19937_64 random(seed);
  std::vector<u64> values(rows);
  for (u64& value : values) value = random();
  return values;
}

Task<Spillable> make(Context& context, Workspace& workspace, u64 seed) {
  co_await context.reserve(workspace, reserved_size(rows * sizeof(u64)));
  Chunk chunk{rows};
  chunk.columns.push_back({{TypeId::int64}, rows, {}, workspace.upload(values_of(seed))});
  co_await context.finish(workspace);
  co_return Spillable(context, std::move(chunk));
}

// Holds `count` chunks, peeks at some, drops some and takes the rest.
Task<> hold_and_check(Context& context, u64 count) {
  Workspace workspace = context.workspace();
  std::vector<std::optional<Spillable>> held(count);
  for (u64 i = 0; i < count; ++i) held[i] = co_await make(context, workspace, i);
  for (u64 i = 0; i < count; ++i) {
    if (i + 2 < count) held[i + 2]->prefetch();
    if (i % 5 == 4) {
      held[i].reset();
      continue;
    }
    if (i % 3 == 0) {
      const Chunk seen = co_await held[i]->peek(workspace);
      EXPECT_EQ(to_host<u64>(workspace, seen.columns[0].data), values_of(i));
    }
    const Chunk taken = co_await held[i]->take(workspace);
    EXPECT_EQ(to_host<u64>(workspace, taken.columns[0].data), values_of(i));
  }
}

class Spilling : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(budget->reserved(), 0U); }

  Context start() { return {device(), std::make_shared<CudaMemoryResource>(), budget, {}}; }

  static std::optional<ErrorKind> outcome(Context& context) {
    context.join();
    return error_from([&] { context.throw_if_failed(); });
  }

  std::shared_ptr<Budget> budget = std::make_shared<Budget>(limit);
};

TEST_F(Spilling, NothingMovesWhileMemoryIsPlentiful) {
  Spiller::attach(*budget, {limit, ""});
  Context context = start();
  context.spawn(hold_and_check(context, 20));
  EXPECT_EQ(outcome(context), std::nullopt);
  EXPECT_EQ(context.counters().spilled_host_bytes, 0U);
}

TEST_F(Spilling, TwoQueriesHoldManyTimesTheLimitInBothTiers) {
  Spiller::attach(*budget, {limit, testing::TempDir()});
  Context first = start();
  Context second = start();
  first.spawn(hold_and_check(first, 150));
  second.spawn(hold_and_check(second, 150));
  EXPECT_EQ(outcome(first), std::nullopt);
  EXPECT_EQ(outcome(second), std::nullopt);
  EXPECT_GT(first.counters().spilled_host_bytes + second.counters().spilled_host_bytes, 0U);
  EXPECT_GT(first.counters().spilled_disk_bytes, 0U);
}

TEST_F(Spilling, FullTiersAreAnErrorAndTheNextQueryStartsAfresh) {
  Spiller::attach(*budget, {limit, ""});
  for (const u64 count : {100, 50}) {
    Context context = start();
    context.spawn(hold_and_check(context, count));
    EXPECT_EQ(outcome(context),
              count == 100 ? std::optional(ErrorKind::out_of_memory) : std::nullopt);
  }
}

// Long strings in two heaps, under a selection, in two columns that share their views.
Chunk tangled_strings(Workspace& workspace, const std::string& text) {
  Column column{{TypeId::string}, 4};
  std::vector<StringView> views(4);
  for (int i = 0; i < 2; ++i)
    column.heaps.push_back(workspace.upload_bytes(std::as_bytes(std::span(text))));
  for (std::size_t i = 0; i < views.size(); ++i) {
    views[i].size = 20;
    views[i].rest = reinterpret_cast<u64>(column.heaps[i % 2].data() + i);
  }
  column.data = workspace.upload(views);
  return select_rows(workspace, {4, {column, column}}, workspace.upload(std::vector<u32>{3, 0, 2}));
}

Task<> evict_with_no_memory_left(Context& context, Budget& budget) {
  const std::string text = "a text that is too long to lie in a view";
  Workspace workspace = context.workspace();
  Chunk chunk = tangled_strings(workspace, text);
  co_await context.finish(workspace);
  Spillable resting(context, std::exchange(chunk, {}), Spillable::Need::soon);
  workspace.add_reservation(budget.try_reserve(limit - budget.reserved()).value());
  EXPECT_EQ(workspace.allocate(limit).size(), limit);

  // So that it comes back to other addresses.
  const Chunk decoy = tangled_strings(workspace, std::string(text.size(), '?'));
  chunk = co_await resting.take(workspace);
  for (const Column& column : chunk.columns) {
    std::vector<std::string> strings;
    for (const StringView& view : to_host<StringView>(workspace, flatten(workspace, column).data)) {
      const Buffer bytes({std::shared_ptr<u8>(), reinterpret_cast<u8*>(view.rest)}, view.size);
      const std::vector<char> characters = to_host<char>(workspace, bytes);
      strings.emplace_back(characters.begin(), characters.end());
    }
    EXPECT_EQ(strings, (std::vector{text.substr(3, 20), text.substr(0, 20), text.substr(2, 20)}));
  }
}

TEST_F(Spilling, AnUnreservedAllocationEvictsEvenWithNoMemoryToPackIn) {
  Spiller::attach(*budget, {limit, ""});
  Context context = start();
  context.spawn(evict_with_no_memory_left(context, *budget));
  EXPECT_EQ(outcome(context), std::nullopt);
  EXPECT_GT(context.counters().spilled_host_bytes, 0U);
}

}  // namespace
}  // namespace headrace::test
