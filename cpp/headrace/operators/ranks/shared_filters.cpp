#include "headrace/operators/ranks/shared_filters.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "headrace/comm/collectives.hpp"

namespace headrace {
namespace {

void widen(std::optional<KeyRange>& range, const std::optional<KeyRange>& more) {
  if (!more || (range && more->size() == 0)) return;
  range = range && range->size() > 0 ? KeyRange{std::min(range->least, more->least),
                                                std::max(range->greatest, more->greatest)}
                                     : *more;
}

// Nothing if the keys are not integers, or if no rank has rows.
Task<std::optional<KeyRange>> range_on_all_ranks(Peers& peers, Workspace& workspace, RowStore& rows,
                                                 int column) {
  Context& context = peers.context();
  std::optional<KeyRange> own;
  for (std::size_t position = 0;;) {
    const std::optional<Chunk> chunk = co_await rows.read(workspace, position);
    if (!chunk) break;
    const Column& keys = chunk->columns[column];
    co_await context.reserve(workspace, reserved_size(1));
    const Buffer measured = JoinFilter::measure_range(workspace, keys);
    co_await context.finish(workspace);
    widen(own, JoinFilter::range_in(measured, keys.type));
    if (!own) break;
  }

  // A bound takes 65 bits, so it travels in halves.
  constexpr int half = 32;
  const auto high = [](i128 bound) { return static_cast<i64>(bound >> half); };
  const auto low = [](i128 bound) { return i64{static_cast<u32>(bound)}; };
  const auto whole = [](i64 upper, i64 lower) { return (i128{upper} << half) + lower; };
  const KeyRange sent = own.value_or(KeyRange{});
  std::vector<i64> numbers{own ? 1 : 0, high(sent.least), low(sent.least), high(sent.greatest),
                           low(sent.greatest)};
  const Census census = co_await peers.all_gather(std::move(numbers));
  std::optional<KeyRange> all;
  for (const std::vector<i64>& given : census.by_rank) {
    if (given[0] != 0) widen(all, KeyRange{whole(given[1], given[2]), whole(given[3], given[4])});
  }
  co_return all;
}

// Null if it would take too much.
Task<std::shared_ptr<JoinFilter>> make_shared_filter(Peers& peers, EndedInput input, int column,
                                                     std::size_t most_bytes) {
  Context& context = peers.context();
  Workspace workspace = context.workspace();
  std::shared_ptr<JoinFilter> filter;
  const std::optional<KeyRange> range =
      co_await range_on_all_ranks(peers, workspace, input.own_rows, column);
  const std::size_t spare = most_bytes / 2;
  const std::size_t bytes = JoinFilter::reservation(input.all_rows, range, spare);
  if (bytes > most_bytes) co_return filter;

  co_await context.reserve(workspace, bytes);
  filter =
      std::make_shared<JoinFilter>(workspace, input.types[column], input.all_rows, range, spare);
  for (std::size_t position = 0;;) {
    const std::optional<Chunk> chunk = co_await input.own_rows.read(workspace, position);
    if (chunk) filter->insert(workspace.stream(), chunk->columns[column]);
    co_await context.finish(workspace);
    if (!chunk) break;
  }
  co_await comm::all_reduce(peers.session(), peers.next_id(), workspace, filter->words(),
                            comm::Reduction::bit_or);
  co_await context.finish(workspace);
  co_return filter;
}

}  // namespace

Task<std::size_t> send_shared_filters(Peers& peers, EndedInput input,
                                      const std::vector<FilterTarget>& targets,
                                      std::size_t most_bytes) {
  std::map<int, std::shared_ptr<JoinFilter>> filters;
  for (const FilterTarget& target : targets) filters[target.key];
  std::size_t bytes = 0;
  for (auto& [key, filter] : filters) {
    filter =
        co_await make_shared_filter(peers, input, input.keys[key], most_bytes / filters.size());
    if (filter) bytes += filter->words().size();
  }
  for (const FilterTarget& target : targets) {
    if (filters[target.key]) target.send(filters[target.key], false);
  }
  co_return bytes;
}

}  // namespace headrace
