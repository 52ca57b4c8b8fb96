#include "headrace/operators/sorter.hpp"

#include <algorithm>
#include <limits>
#include <random>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/radix_order.hpp"
#include "headrace/compute/sort.hpp"
#include "headrace/operators/sort_order.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {
namespace {

constexpr i64 no_limit = std::numeric_limits<i64>::max();
constexpr std::size_t scratch_per_row = RadixOrder::bytes_per_row;

// A random number in each of `count` equal parts of those below `end`.
template <class Number>
std::vector<Number> spread_over(i64 end, i64 count, std::mt19937_64& random) {
  std::vector<Number> numbers;
  for (i64 i = 0; i < count; ++i) {
    const i64 first = end * i / count;
    numbers.push_back(first + (random() % ((end * (i + 1) / count) - first)));
  }
  return numbers;
}

}  // namespace

Sorter::Sorter(Context& context, std::vector<SortKey> keys, std::optional<i64> limit)
    : context_(context),
      workspace_(context.workspace()),
      allowance_(context),
      keys_(std::move(keys)),
      limit_(limit.value_or(no_limit)),
      rows_(context) {}

Task<> Sorter::add(Chunk chunk) {
  if (ranges_) {
    co_await ranges_->add(workspace_, std::move(chunk));
    co_return;
  }
  if (bound_.rows > 0) chunk = co_await rows_before_bound(std::move(chunk));
  co_await rows_.keep(workspace_, std::move(chunk));
  if (rows_.rows() / 2 >= limit_) co_await drop_rows_past_limit();
  if (limit_ == no_limit && rows_.bytes(scratch_per_row) > allowance_.ceiling()) {
    // Splitting starts before the rows spill, so that they spill only once.
    ranges_ = co_await split(rows_, partition_count(context_));
  }
}

Task<> Sorter::drain(const ChunkSink& sink) {
  Output output{sink, limit_};
  if (ranges_) {
    co_await ranges_->flush(workspace_);
    co_await sort_ranges(*ranges_, output);
    ranges_.reset();
  } else {
    RowStore all = std::exchange(rows_, RowStore(context_));
    co_await sort(std::move(all), output, true);
  }
  allowance_.hold(0);
}

Task<Chunk> Sorter::select(const Chunk& chunk, Buffer rows) {
  const auto count = static_cast<i64>(rows.size() / sizeof(u32));
  co_await context_.reserve(workspace_, select_rows_reservation(chunk, count));
  Chunk part = select_rows(workspace_, chunk, rows);
  workspace_.release_reservation();
  co_await context_.finish(workspace_);
  co_return part;
}

// A later row that ties with the last of the best so far cannot displace it.
Task<Chunk> Sorter::rows_before_bound(Chunk chunk) {
  co_await context_.reserve(
      workspace_, reserved_size(chunk.rows) + selection_reservation(chunk.rows, chunk.rows));
  const Selection better = select_before(workspace_, chunk, bound_, keys_);
  const i64 count = co_await context_.read<i64>(workspace_, better.count);
  Chunk part = co_await select(chunk, better.indexes.slice(0, count * sizeof(u32)));
  co_return part;
}

Task<> Sorter::drop_rows_past_limit() {
  const ChunkSink keep = [this](Chunk chunk) { return keep_as_best(std::move(chunk)); };
  co_await drain(keep);
}

Task<bool> Sorter::keep_as_best(Chunk chunk) {
  if (rows_.rows() + chunk.rows == limit_) {
    bound_ = co_await compact(context_, workspace_, chunk.slice(chunk.rows - 1, 1));
  }
  co_await rows_.keep(workspace_, std::move(chunk));
  co_return true;
}

Task<> Sorter::sort(RowStore rows, Output& output, bool is_whole) {
  if (rows.empty()) co_return;
  const std::size_t bytes = rows.bytes(scratch_per_row);
  bool fits = rows.rows() <= max_chunk_rows;
  if (is_whole) {
    fits = fits && bytes <= allowance_.ceiling() && allowance_.try_hold(bytes);
  } else {
    fits = fits && bytes <= allowance_.hold_plenty();
  }
  if (fits || rows.rows() == 1) {
    co_await sort_at_once(std::move(rows), output);
  } else {
    co_await sort_by_range(std::move(rows), output);
  }
}

Task<> Sorter::sort_at_once(RowStore rows, Output& output) {
  const i64 step = rows_per_chunk(context_, std::max(rows.bytes() / rows.rows(), sizeof(u64)));
  const Chunk all = co_await rows.take_all(workspace_);
  const Buffer order = co_await find_order(context_, workspace_, all, keys_);
  for (i64 start = 0; start < all.rows && output.wanted_rows > 0; start += step) {
    const i64 count = std::min(step, all.rows - start);
    Chunk part = co_await select(all, order.slice(start * sizeof(u32), count * sizeof(u32)));
    co_await send(std::move(part), output);
  }
}

Task<> Sorter::sort_by_range(RowStore rows, Output& output) {
  const std::size_t at_once = std::max<std::size_t>(allowance_.hold_plenty(), 1);
  const int ranges = partition_count(context_, rows.bytes(scratch_per_row) / at_once);
  Partitions partitions = co_await split(rows, ranges);
  co_await sort_ranges(partitions, output);
}

Task<Partitions> Sorter::split(RowStore& rows, int ranges) {
  Chunk bounds = co_await choose_bounds(rows, ranges - 1);
  Partitions partitions(context_, keys_, std::move(bounds));
  co_await partitions.add_all(workspace_, rows);
  co_return partitions;
}

// Rows that tie with a bound are in order as they are. There are always some, so every range is
// smaller than the whole, and a key that most rows have costs no sorting.
Task<> Sorter::sort_ranges(Partitions& partitions, Output& output) {
  for (int i = 0; i < partitions.count() && output.wanted_rows > 0; ++i) {
    if (i % 2 == 0) {
      co_await sort(std::move(partitions[i]), output, false);
      continue;
    }
    while (!partitions[i].empty() && output.wanted_rows > 0) {
      std::optional<Chunk> ties = co_await partitions[i].take(workspace_);
      co_await send(std::move(*ties), output);
    }
  }
}

// Each place may have to come back from disk, so it gives several rows.
Task<Chunk> Sorter::choose_bounds(RowStore& rows, i64 count) {
  const i64 most_rows = std::min(rows.rows(), rows_per_chunk(context_, rows.bytes() / rows.rows()));
  const i64 places = std::min({tuning::sampled_places, 2 * (count + 1), most_rows});
  const i64 rows_per_place = std::min(tuning::sampled_rows, most_rows / places);
  std::vector<int> columns;
  std::vector<SortKey> own_keys = keys_;
  for (SortKey& key : own_keys) {
    columns.push_back(std::exchange(key.column, static_cast<int>(columns.size())));
  }

  std::mt19937_64 random(rows.rows());
  RowStore sample(context_);
  for (const i64 place : spread_over<i64>(rows.rows(), places, random)) {
    const Chunk piece = co_await rows.read_around(workspace_, place);
    const Chunk keys = columns_of(piece, columns);
    const auto picks = spread_over<u32>(keys.rows, std::min(rows_per_place, keys.rows), random);
    co_await context_.reserve(workspace_, reserved_size(picks.size() * sizeof(u32)));
    Chunk picked = co_await select(keys, workspace_.upload(picks));
    picked = co_await compact(context_, workspace_, std::move(picked));
    sample.add(std::move(picked));
  }

  const Chunk all = co_await sample.take_all(workspace_);
  count = std::min(count, all.rows);
  std::vector<u32> ranks;
  for (i64 i = 1; i <= count; ++i) ranks.push_back(all.rows * i / (count + 1));
  co_await context_.reserve(workspace_,
                            sort_reservation(all.rows) + reserved_size(count * sizeof(u32)));
  const Chunk sorted = select_rows(workspace_, all, sorted_rows(workspace_, all, own_keys));
  Chunk bounds = co_await select(sorted, workspace_.upload(ranks));
  bounds = co_await compact(context_, workspace_, std::move(bounds));
  co_return bounds;
}

Task<> Sorter::send(Chunk chunk, Output& output) {
  if (chunk.rows > output.wanted_rows) chunk = chunk.slice(0, output.wanted_rows);
  output.wanted_rows -= chunk.rows;
  const bool wants_more = co_await output.sink(std::move(chunk));
  if (!wants_more) output.wanted_rows = 0;
}

}  // namespace headrace
