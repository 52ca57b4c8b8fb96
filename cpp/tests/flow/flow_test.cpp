#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <numeric>

#include "headrace/flow/channel.hpp"
#include "headrace/flow/context.hpp"
#include "headrace/memory/pool.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t limit = std::size_t{8} << 20;

class Flow : public testing::Test {
 protected:
  std::optional<ErrorKind> outcome() {
    context.join();
    return error_from([this] { context.throw_if_failed(); });
  }

  std::shared_ptr<Budget> budget = std::make_shared<Budget>(limit);
  Context context{device(), default_pool(device()), budget, {}};
};

// Chunk number n has n rows, so the first is empty.
Task<> send_every(Channel& channel, u64 first, u64 step, u64 end) {
  for (u64 sequence = first; sequence < end; sequence += step) {
    Chunk chunk{static_cast<i64>(sequence)};
    const bool wanted = co_await channel.send(sequence, std::move(chunk));
    if (!wanted) break;
  }
}

Task<> send_side_by_side(Context& context, Channel& channel, u64 senders, u64 end) {
  std::vector<Task<>> tasks;
  for (u64 i = senders; i-- > 0;) tasks.push_back(send_every(channel, i, senders, end));
  co_await context.run_all(std::move(tasks));
  channel.close();
}

Task<> receive_up_to(Channel& channel, std::size_t most, std::vector<i64>& rows) {
  while (rows.size() < most) {
    const std::optional<Message> message = co_await channel.receive();
    if (!message) break;
    EXPECT_EQ(message->sequence, rows.size());
    rows.push_back(message->chunk.rows);
  }
  channel.abandon();
}

std::vector<i64> one_to(i64 last) {
  std::vector<i64> numbers(last);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

TEST_F(Flow, AnOrderedChannelRestoresOrderAndSkipsEmptyChunks) {
  Channel channel(context, 2, true);
  std::vector<i64> rows;
  context.spawn(send_side_by_side(context, channel, 7, 500));
  context.spawn(receive_up_to(channel, 1000, rows));
  EXPECT_EQ(outcome(), std::nullopt);
  EXPECT_EQ(rows, one_to(499));
}

TEST_F(Flow, AnUnorderedChannelLosesNothing) {
  Channel channel(context, 2, false);
  std::vector<i64> rows;
  context.spawn(send_side_by_side(context, channel, 7, 500));
  context.spawn(receive_up_to(channel, 1000, rows));
  EXPECT_EQ(outcome(), std::nullopt);
  std::ranges::sort(rows);
  EXPECT_EQ(rows, one_to(499));
}

TEST_F(Flow, AFullChannelHoldsItsSenderUntilTheQueryIsCancelled) {
  Channel channel(context, 3, true);
  context.spawn(send_every(channel, 0, 1, 100));
  while (channel.rows_sent() < 0 + 1 + 2) context.join_for(1ms);
  EXPECT_FALSE(context.join_for(50ms));
  EXPECT_EQ(channel.rows_sent(), 0 + 1 + 2);
  context.cancel();
  EXPECT_EQ(outcome(), ErrorKind::cancelled);
}

TEST_F(Flow, AReceiverThatWantsNoMoreStopsAnEndlessSender) {
  Channel channel(context, 2, true);
  std::vector<i64> rows;
  context.spawn(send_side_by_side(context, channel, 3, ~u64{0}));
  context.spawn(receive_up_to(channel, 5, rows));
  EXPECT_EQ(outcome(), std::nullopt);
  EXPECT_EQ(rows, one_to(5));
}

TEST_F(Flow, AJobsErrorWakesEveryActor) {
  Channel full(context, 1, true);
  Channel empty(context, 1, true);
  std::vector<i64> rows;
  context.spawn(send_every(full, 0, 1, 100));
  context.spawn(receive_up_to(empty, 1, rows));
  context.spawn(context.run_job([](Staging&) { fail(ErrorKind::io, "no disk"); }));
  EXPECT_EQ(outcome(), ErrorKind::io);
}

Task<> use_memory(Context& context, std::size_t bytes, int times) {
  Workspace workspace = context.workspace();
  for (int i = 0; i < times; ++i) {
    co_await context.reserve(workspace, bytes);
    const Buffer buffer = workspace.allocate_zeroed(bytes);
    co_await context.finish(workspace);
  }
}

TEST_F(Flow, ActorsTakeTurnsAtMemory) {
  for (int i = 0; i < 5; ++i) context.spawn(use_memory(context, 5 << 20, 4));
  EXPECT_EQ(outcome(), std::nullopt);
  EXPECT_EQ(context.memory().peak_bytes, std::size_t{5} << 20);
  EXPECT_EQ(budget->reserved(), 0U);
}

TEST_F(Flow, AWaitForMemoryThatNobodyCanFreeFails) {
  const auto held = budget->try_reserve(limit / 2);
  context.spawn(use_memory(context, limit, 1));
  EXPECT_EQ(outcome(), ErrorKind::out_of_memory);
}

TEST_F(Flow, AWaitForMemoryLastsWhileTheConsumerCouldFreeSome) {
  auto held = budget->try_reserve(limit / 2);
  context.set_waiting_for_consumer(true);
  context.spawn(use_memory(context, limit, 1));
  EXPECT_FALSE(context.join_for(50ms));
  held.reset();
  EXPECT_EQ(outcome(), std::nullopt);
}

Task<> round_trip(Context& context, const std::vector<u8>& from, std::vector<u8>& to) {
  Workspace workspace = context.workspace();
  const Buffer buffer = workspace.allocate(from.size());
  Job up = [&](Staging& staging) {
    staging.upload(buffer.data(), from.size(), [&](std::size_t offset, std::span<u8> piece) {
      std::copy_n(&from[offset], piece.size(), piece.data());
    });
  };
  co_await context.run_job(std::move(up));
  Job down = [&](Staging& staging) {
    staging.download(buffer.data(), from.size(), [&](std::size_t, std::span<const u8> piece) {
      to.insert(to.end(), piece.begin(), piece.end());
    });
  };
  co_await context.run_job(std::move(down));
}

TEST_F(Flow, StagingCarriesMoreThanItsRingHolds) {
  std::vector<u8> from(Staging::ring_bytes + Staging::piece_bytes + 123);
  for (std::size_t i = 0; i < from.size(); ++i) from[i] = static_cast<u8>(i % 251);
  std::vector<u8> to;
  context.spawn(round_trip(context, from, to));
  EXPECT_EQ(outcome(), std::nullopt);
  EXPECT_TRUE(to == from);
}

}  // namespace
}  // namespace headrace::test
