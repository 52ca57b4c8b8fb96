#include "tests/comm/cluster.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <future>

#include "headrace/column/string_view.hpp"
#include "headrace/flow/spill/spiller.hpp"
#include "headrace/memory/pool.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

std::string text_for(i64 number) { return std::string(number % 41, 'a' + (number % 26)); }
bool is_valid_for(i64 number) { return number % 7 != 0; }

}  // namespace

Outcome run_rank(const std::shared_ptr<comm::Communicator>& communicator, u64 query,
                 const RankBody& body, const RankSettings& settings) {
  const auto budget = std::make_shared<Budget>(settings.limit);
  Spiller::attach(*budget, settings.spill);
  Context context(device(), default_pool(device()), budget, settings.query);
  comm::Session session(context, communicator, query);
  context.spawn(body(session));
  context.join();
  EXPECT_EQ(budget->reserved(), 0U);
  Outcome outcome{.spilled_bytes = context.counters().spilled_host_bytes,
                  .traffic = session.traffic()};
  try {
    context.throw_if_failed();
  } catch (const Error& error) {
    outcome.kind = error.kind();
    outcome.message = error.what();
    outcome.is_rank_lost = dynamic_cast<const comm::RankLost*>(&error) != nullptr;
  }
  return outcome;
}

Cluster::Cluster(int ranks, comm::CommunicatorOptions options) {
  if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr) {
    communicators.push_back(comm::Communicator::over_mpi(device(), options));
    return;
  }
  std::vector<comm::Bytes> addresses;
  for (int rank = 0; rank < ranks; ++rank) {
    communicators.push_back(comm::Communicator::over_ucx(device(), options));
    addresses.push_back(communicators.back()->address());
  }
  for (int rank = 0; rank < ranks; ++rank) communicators[rank]->connect(rank, addresses);
}

std::vector<Outcome> Cluster::run(const RankBody& body, const RankSettings& settings) {
  const u64 query = next_query++;
  std::vector<std::future<Outcome>> running;
  running.reserve(communicators.size());
  for (const auto& communicator : communicators) {
    running.push_back(
        std::async(std::launch::async, run_rank, communicator, query, body, settings));
  }
  std::vector<Outcome> outcomes;
  outcomes.reserve(running.size());
  for (std::future<Outcome>& each : running) outcomes.push_back(each.get());
  return outcomes;
}

void Cluster::expect_success(const RankBody& body, const RankSettings& settings) {
  for (const Outcome& outcome : run(body, settings)) EXPECT_FALSE(outcome.kind) << outcome.message;
}

Chunk make_rows(Workspace& workspace, i64 first, i64 rows) {
  std::vector<i64> numbers;
  std::vector<u8> flags;
  std::vector<u8> text;
  for (i64 number = first; number < first + rows; ++number) {
    numbers.push_back(number);
    flags.push_back(is_valid_for(number));
    for (const char letter : text_for(number)) text.push_back(letter);
  }
  const Buffer heap = workspace.upload(text);
  std::vector<StringView> views;
  std::size_t offset = 0;
  for (const i64 number : numbers) {
    StringView& view = views.emplace_back(StringView::of(text.data() + offset, number % 41));
    if (!view.is_inline()) view.rest = reinterpret_cast<u64>(heap.data()) + offset;
    offset += view.size;
  }
  const Buffer validity = workspace.upload(flags);
  Chunk chunk{rows};
  chunk.columns.push_back({{TypeId::int64}, rows, {}, workspace.upload(numbers)});
  chunk.columns.push_back({{TypeId::string}, rows, validity, workspace.upload(views), {heap}});
  chunk.columns.push_back({{TypeId::boolean}, rows, {}, validity});
  workspace.stream().synchronize();
  return chunk;
}

std::vector<i64> numbers_of(Workspace& workspace, const Chunk& chunk) {
  std::vector<i64> numbers = to_host<i64>(workspace, chunk.columns.at(0).data);
  const Column& strings = chunk.columns.at(1);
  const Buffer heap = strings.heaps.empty() ? Buffer{} : strings.heaps.front();
  const auto text = to_host<char>(workspace, heap);
  const auto views = to_host<StringView>(workspace, strings.data);
  const auto validity = to_host<u8>(workspace, strings.validity);
  const auto flags = to_host<u8>(workspace, chunk.columns.at(2).data);
  i64 wrong = 0;
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    const bool is_valid = is_valid_for(numbers[row]);
    wrong += validity.at(row) != is_valid || flags.at(row) != is_valid;
    if (!is_valid) continue;
    const StringView& view = views.at(row);
    const char* start = view.is_inline() ? reinterpret_cast<const char*>(view.bytes())
                                         : &text.at(view.bytes() - heap.data());
    wrong += std::string(start, view.size) != text_for(numbers[row]);
  }
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(std::ssize(numbers), chunk.rows);
  return numbers;
}

}  // namespace headrace::test
