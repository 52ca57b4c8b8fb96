#include "headrace/operators/sorter.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/radix_order.hpp"
#include "headrace/compute/sort.hpp"
#include "headrace/operators/sampling.hpp"
#include "headrace/operators/sort_order.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {
namespace {

constexpr i64 no_limit = std::numeric_limits<i64>::max();
constexpr std::size_t scratch_per_row = RadixOrder::bytes_per_row;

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

Task<Chunk> Sorter::choose_bounds(RowStore& rows, i64 count) {
  const i64 places = std::min(tuning::sampled_places, 2 * (count + 1));
  const Chunk sample =
      co_await sample_keys(context_, workspace_, rows, keys_, places, tuning::sampled_rows);
  Chunk bounds = co_await even_bounds(context_, workspace_, sample, keys_, count);
  co_return bounds;
}

Task<> Sorter::send(Chunk chunk, Output& output) {
  if (chunk.rows > output.wanted_rows) chunk = chunk.slice(0, output.wanted_rows);
  output.wanted_rows -= chunk.rows;
  const bool wants_more = co_await output.sink(std::move(chunk));
  if (!wants_more) output.wanted_rows = 0;
}

}  // namespace headrace
