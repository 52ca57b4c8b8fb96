#include <atomic>
#include <chrono>
#include <random>
#include <vector>

#include "bench/shuffle/figures.hpp"
#include "headrace/comm/collectives.hpp"
#include "headrace/comm/courier/courier.hpp"
#include "headrace/memory/pool.hpp"

namespace headrace::bench {
namespace {

constexpr int shuffled_columns = 4;
constexpr int inserters = 2;
constexpr std::size_t chunks_in_budget = 128;
// As keys, dates and prices are.
constexpr u64 compressible_range = 1 << 20;

Chunk random_chunk(Workspace& workspace, const ShuffleRun& run) {
  Chunk chunk{static_cast<i64>(run.chunk_bytes / shuffled_columns / sizeof(u64))};
  std::mt19937_64 random(1);
  std::vector<u64> values(chunk.rows);
  for (u64& value : values) value = run.is_compressible ? random() % compressible_range : random();
  for (int column = 0; column < shuffled_columns; ++column) {
    chunk.columns.push_back({{TypeId::int64}, chunk.rows, {}, workspace.upload(values)});
  }
  return chunk;
}

Task<> insert_copies(Context& context, comm::Shuffle& shuffle, const Chunk& chunk, i64 copies,
                     std::atomic<int>& inserting) {
  Workspace workspace = context.workspace();
  const i64 rows = chunk.rows / shuffle.partitions();
  for (i64 copy = 0; copy < copies; ++copy) {
    std::vector<comm::Piece> pieces;
    pieces.reserve(shuffle.partitions());
    for (int partition = 0; partition < shuffle.partitions(); ++partition) {
      pieces.push_back({partition, chunk.slice(partition * rows, rows)});
    }
    co_await shuffle.insert(workspace, copy, std::move(pieces));
  }
  if (--inserting == 0) shuffle.finish();
}

Task<> extract_all(comm::Shuffle& shuffle, i64 expected_rows) {
  for (;;) {
    const std::optional<comm::Delivery> delivery = co_await shuffle.next();
    if (!delivery) break;
    expected_rows -= delivery->chunk.rows();
  }
  expect(expected_rows == 0, "every row arrives");
}

Task<> shuffle_copies(comm::Session& session, ShuffleRun run, double& seconds) {
  Context& context = session.context();
  Workspace workspace = context.workspace();
  const Chunk chunk = random_chunk(workspace, run);
  co_await context.finish(workspace);
  const comm::CollectiveId start_id{0, 0};
  co_await barrier(session, start_id);

  const auto start = std::chrono::steady_clock::now();
  comm::Shuffle shuffle(session, {1, 0}, session.size());
  const i64 copies = divide_up(run.bytes * session.size(), run.chunk_bytes * inserters);
  std::atomic<int> inserting = inserters;
  std::vector<Task<>> tasks;
  tasks.reserve(inserters + 1);
  for (int i = 0; i < inserters; ++i) {
    tasks.push_back(insert_copies(context, shuffle, chunk, copies, inserting));
  }
  tasks.push_back(
      extract_all(shuffle, chunk.rows / session.size() * session.size() * copies * inserters));
  co_await context.run_all(std::move(tasks));
  seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

Exchange time_shuffle(const std::shared_ptr<comm::Communicator>& communicator, ShuffleRun run) {
  Device& device = communicator->device();
  Context context(device, default_pool(device),
                  std::make_shared<Budget>(chunks_in_budget * run.chunk_bytes),
                  {.chunk_bytes = run.chunk_bytes});
  comm::Session session(context, communicator, communicator->courier().next_own_query());
  double seconds = 0;
  context.spawn(shuffle_copies(session, run, seconds));
  context.join();
  context.throw_if_failed();
  const comm::Traffic traffic = session.traffic(1);
  return {seconds, traffic.bytes_sent, traffic.wire_bytes_sent};
}

}  // namespace headrace::bench
