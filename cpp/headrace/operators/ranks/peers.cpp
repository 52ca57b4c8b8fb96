#include "headrace/operators/ranks/peers.hpp"

#include <algorithm>
#include <utility>

#include "headrace/comm/collectives.hpp"
#include "headrace/operators/ranks/tuning.hpp"
#include "headrace/operators/row_store.hpp"

namespace headrace {

i64 Census::sum(std::size_t item) const {
  return sum_before(static_cast<int>(by_rank.size()), item);
}

i64 Census::sum_before(int rank, std::size_t item) const {
  i64 total = 0;
  for (int earlier = 0; earlier < rank; ++earlier) total += by_rank[earlier][item];
  return total;
}

i64 Census::least(std::size_t item) const {
  i64 least = by_rank.front()[item];
  for (const std::vector<i64>& numbers : by_rank) least = std::min(least, numbers[item]);
  return least;
}

i64 Census::most(std::size_t item) const {
  i64 most = by_rank.front()[item];
  for (const std::vector<i64>& numbers : by_rank) most = std::max(most, numbers[item]);
  return most;
}

Peers::Peers(comm::Session& session, u32 operator_id)
    : session_(session), operator_id_(operator_id), changed_(session.context().runtime()) {
  context().on_failure([this] { resign(); });
}

Task<Census> Peers::all_gather(std::vector<i64> numbers) {
  const std::size_t items = numbers.size();
  Census census;
  census.by_rank = co_await comm::all_gather(session_, next_id(), std::move(numbers));
  for (const std::vector<i64>& given : census.by_rank) {
    expect(given.size() == items, "all ranks take the same steps");
  }
  co_return census;
}

Task<Chunk> Peers::all_gather_rows(Workspace& workspace, Chunk chunk) {
  std::vector<Chunk> own;
  if (chunk.rows > 0) own.push_back(std::exchange(chunk, {}));
  std::vector<comm::Delivery> parts =
      co_await comm::all_gather(session_, next_id(), workspace, std::move(own));
  RowStore rows(context());
  for (comm::Delivery& part : parts) {
    chunk = co_await part.chunk.take(workspace);
    rows.add(std::exchange(chunk, {}));
  }
  if (!rows.empty()) chunk = co_await rows.take_all(workspace);
  co_return chunk;
}

Channel& Peers::make_channel() {
  const std::lock_guard lock(mutex_);
  return channels_.emplace_back(context(), tuning::inner_channel_chunks, true);
}

void Peers::publish(FuturePlacement placement) {
  const std::lock_guard lock(mutex_);
  placement_ = std::move(placement);
  changed_.notify_all();
}

Task<Placement> Peers::placement() {
  std::unique_lock lock(mutex_);
  while (!placement_ && !context().failed()) co_await changed_.wait(lock);
  const FuturePlacement published = placement_;
  lock.unlock();
  context().throw_if_failed();
  Placement placement = co_await published();
  co_return placement;
}

void Peers::resign() {
  const std::lock_guard lock(mutex_);
  has_resigned_ = true;
  changed_.notify_all();
}

Task<> Peers::wait_for_all_to_resign() {
  std::unique_lock lock(mutex_);
  while (!has_resigned_) co_await changed_.wait(lock);
  lock.unlock();
  context().throw_if_failed();
  const comm::CollectiveId resigning{operator_id_, 0};
  co_await comm::barrier(session_, resigning);
}

void Peers::note_distribution(const char* literal) {
  const char* none = nullptr;
  distribution_.compare_exchange_strong(none, literal);
}

std::string_view Peers::distribution() const {
  const char* literal = distribution_;
  return literal != nullptr ? literal : "";
}

}  // namespace headrace
