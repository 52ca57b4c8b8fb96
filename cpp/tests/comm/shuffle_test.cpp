#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <thread>

#include "headrace/comm/parcel/compression.hpp"
#include "headrace/compute/gather.hpp"
#include "tests/comm/cluster.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

using comm::CollectiveId;
using comm::Delivery;
using comm::Session;
using comm::Shuffle;

constexpr i64 numbers_per_rank = 10'000'000;

// Row n goes to partition n % partitions, through a selection. Chunks go in last first.
Task<> scatter_numbers(Session& session, Shuffle& shuffle, i64 chunks, i64 rows) {
  Workspace workspace = session.context().workspace();
  for (i64 sequence = chunks - 1; sequence >= 0; --sequence) {
    co_await session.context().reserve(workspace, (rows * 64) + 8192);
    const i64 first = (session.rank() * numbers_per_rank) + (sequence * rows);
    const Chunk chunk = make_rows(workspace, first, rows);
    std::vector<std::vector<u32>> chosen(shuffle.partitions());
    for (u32 row = 0; row < rows; ++row) chosen[(first + row) % chosen.size()].push_back(row);
    std::vector<comm::Piece> pieces;
    for (int partition = 0; partition < shuffle.partitions(); ++partition) {
      pieces.push_back(
          {partition, select_rows(workspace, chunk, workspace.upload(chosen[partition]))});
    }
    co_await session.context().finish(workspace);
    co_await shuffle.insert(workspace, sequence, std::move(pieces));
  }
  shuffle.finish();
}

Task<> shuffle_numbers(Session& session, int partitions, i64 chunks, i64 rows) {
  Workspace workspace = session.context().workspace();
  Shuffle shuffle(session, {1, 0}, partitions);
  co_await scatter_numbers(session, shuffle, chunks, rows);
  co_await shuffle.wait();
  for (int partition = 0; partition < partitions; ++partition) {
    std::vector<i64> numbers;
    for (Delivery& delivery : shuffle.extract(partition)) {
      const Chunk chunk = co_await delivery.chunk.take(workspace);
      for (const i64 number : numbers_of(workspace, chunk)) numbers.push_back(number);
    }
    std::vector<i64> expected;
    for (int rank = 0; shuffle.owner(partition) == session.rank() && rank < session.size();
         ++rank) {
      for (i64 row = 0; row < chunks * rows; ++row) {
        const i64 number = (rank * numbers_per_rank) + row;
        if (number % partitions == partition) expected.push_back(number);
      }
    }
    EXPECT_TRUE(numbers == expected) << "partition " << partition;
  }
}

TEST(Shuffles, PartitionsComeOutBySourceAndSequence) {
  for (const int ranks : {1, 2, 3}) {
    Cluster cluster(ranks);
    for (const int partitions : {1, 7}) {
      cluster.expect_success(
          [partitions](Session& session) { return shuffle_numbers(session, partitions, 4, 100); });
    }
    cluster.expect_success([](Session& session) { return shuffle_numbers(session, 5, 3, 2); },
                           {.spill = {1 << 20}, .query = {.force_spill = true}});
  }
}

TEST(Shuffles, OneLargerThanAllDeviceMemoryCompletes) {
  constexpr std::size_t limit = 256 << 10;
  const auto body = [](Session& session) { return shuffle_numbers(session, 3, 40, 600); };
  for (const Outcome& outcome : Cluster(3).run(body, {limit, {64 << 20}, {8 << 10}})) {
    EXPECT_FALSE(outcome.kind) << outcome.message;
    EXPECT_GT(outcome.traffic.bytes_received, 2 * limit);
    EXPECT_GT(outcome.spilled_bytes, 2 * limit);
  }
}

TEST(Shuffles, WithNowhereToSpillItRunsOutOfMemoryAndDoesNotHang) {
  const auto body = [](Session& session) { return shuffle_numbers(session, 3, 40, 600); };
  for (const Outcome& outcome : Cluster(3).run(body, {256 << 10, {}, {8 << 10}})) {
    EXPECT_EQ(outcome.kind, ErrorKind::out_of_memory) << outcome.message;
  }
}

TEST(Shuffles, CompressedChunksArriveTheSame) {
  const auto body = [](Session& session) { return shuffle_numbers(session, 3, 1, 3000); };
  for (const Outcome& outcome : Cluster(2, {.compression = comm::Compression::always}).run(body)) {
    EXPECT_FALSE(outcome.kind) << outcome.message;
    EXPECT_LT(outcome.traffic.wire_bytes_sent, outcome.traffic.bytes_sent);
  }
}

// Each rank sends its next chunk only once it has extracted everyone's last.
TEST(Shuffles, ChunksCanBeExtractedWhileItRuns) {
  Cluster(3).expect_success([](Session& session) -> Task<> {
    Workspace workspace = session.context().workspace();
    Shuffle shuffle(session, {1, 0}, session.size());
    std::vector<i64> rows(session.size());
    for (i64 round = 1; round <= 3; ++round) {
      Chunk without_columns{round};
      co_await shuffle.broadcast(workspace, round, std::move(without_columns));
      for (int count = 0; count < session.size(); ++count) {
        const std::optional<Delivery> delivery = co_await shuffle.next();
        rows.at(delivery.value().source) += delivery->chunk.rows();
      }
    }
    shuffle.finish();
    const std::optional<Delivery> last = co_await shuffle.next();
    EXPECT_FALSE(last);
    EXPECT_EQ(rows, std::vector<i64>(session.size(), 6));
  });
}

TEST(Shuffles, InOrderTheyComeRankByRankAndDecoded) {
  Cluster(3).expect_success([](Session& session) -> Task<> {
    Workspace workspace = session.context().workspace();
    Shuffle shuffle(session, {1, 0}, 1);
    for (i64 i = 0; i < 12; ++i) {
      Chunk chunk = make_rows(workspace, (session.rank() * 240) + (i * 20), 20);
      std::vector<u8> codes(20);
      std::iota(codes.begin(), codes.end(), 0);
      Column& numbers = chunk.columns[0];
      Column& strings = chunk.columns[1];
      numbers.base = (session.rank() * 240) + (i * 20);
      strings.dictionary =
          std::make_shared<Column>(Column{strings.type, 20, {}, strings.data, strings.heaps});
      strings.heaps.clear();
      numbers.data = strings.data = workspace.upload(codes);
      numbers.code_width = strings.code_width = 1;
      co_await session.context().finish(workspace);
      co_await shuffle.insert(workspace, 0, 0, std::move(chunk));
    }
    shuffle.finish();
    i64 next = 0;
    for (;;) {
      std::optional<Delivery> delivery = co_await shuffle.next_in_order();
      if (!delivery) break;
      const Chunk chunk = co_await delivery->chunk.take(workspace);
      for (const i64 number : numbers_of(workspace, chunk)) EXPECT_EQ(number, next++);
    }
    EXPECT_EQ(next, session.rank() == 0 ? session.size() * 240 : 0);
  });
}

TEST(Shuffles, SendersLearnThatNobodyWantsMore) {
  Cluster(3).expect_success([](Session& session) -> Task<> {
    Workspace workspace = session.context().workspace();
    Shuffle shuffle(session, {1, 0}, session.size());
    if (session.rank() != 0) shuffle.finish();
    for (u64 i = 0; shuffle.is_wanted(); ++i) {
      if (i == 3) shuffle.abandon();
      if (session.rank() == 0) co_await shuffle.broadcast(workspace, i, make_rows(workspace, 0, 9));
      co_await session.context().run_job([](Staging&) { std::this_thread::yield(); });
    }
    const CollectiveId end{2, 0};
    co_await barrier(session, end);
  });
}

TEST(Shuffles, OneThatARankDoesNotFinishIsNeverComplete) {
  const auto body = [](Session& session) -> Task<> {
    {
      Shuffle shuffle(session, {1, 0}, 1);
      if (session.rank() != 1) {
        shuffle.finish();
        co_await shuffle.wait();
      }
    }
    const CollectiveId end{2, 0};
    co_await barrier(session, end);
  };
  for (const Outcome& outcome : Cluster(2).run(body)) {
    EXPECT_NE(outcome.message.find("rank 1 did not finish"), std::string::npos) << outcome.message;
  }
}

Task<> broadcast_for_ever(Session& session, u32 step, i64 rows) {
  Workspace workspace = session.context().workspace();
  Shuffle shuffle(session, {1, step}, session.size());
  Chunk chunk{rows};
  chunk.columns.push_back({{TypeId::int128}, rows, {}, workspace.allocate_zeroed(rows * 16)});
  co_await session.context().finish(workspace);
  for (;;) {
    co_await shuffle.broadcast(workspace, 0, chunk);
    shuffle.extract(session.rank());
  }
}

TEST(Shuffles, CancellingAtAnyMomentFreesAllAndLeavesTheCommunicatorFit) {
  Cluster cluster(3);
  std::mt19937 random(1);
  for (int round = 0; round < 12; ++round) {
    const std::chrono::microseconds delay(random() % 30'000);
    const auto body = [round, delay](Session& session) {
      Context& context = session.context();
      context.spawn(broadcast_for_ever(session, 0, 50));
      context.spawn(broadcast_for_ever(session, 1, 20'000));
      return context.run_job([&context, delay, cancels = session.rank() == round % 3](Staging&) {
        if (!cancels) return;
        std::this_thread::sleep_for(delay);
        context.cancel();
      });
    };
    for (const Outcome& outcome : cluster.run(body)) {
      EXPECT_EQ(outcome.kind, ErrorKind::cancelled) << outcome.message;
    }
  }
  cluster.expect_success([](Session& session) { return shuffle_numbers(session, 3, 2, 100); });
}

TEST(CompressionChoice, CompressesOnlyWhileThatIsFaster) {
  constexpr std::size_t bytes = 100'000'000;
  comm::CompressionChoice choice(comm::Compression::automatic, device());
  const auto tries = [&](double link_rate) {
    int count = 0;
    for (int i = 0; i < 64; ++i) count += choice.should_try(bytes, link_rate);
    return count;
  };
  EXPECT_EQ(tries(0), 0);
  EXPECT_EQ(tries(1e12), 0);
  EXPECT_EQ(tries(1e6), 64);
  EXPECT_FALSE(choice.should_try(100, 1e6));
  choice.note(bytes, bytes, 1);
  EXPECT_EQ(tries(1e6), 2);
  choice.note(bytes, bytes / 2, 1);
  EXPECT_EQ(tries(1e6), 64);
}

}  // namespace
}  // namespace headrace::test
