#include "headrace/operators/partitions.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/operators/steps.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {
namespace {

// Ordering a row takes about three words of scratch, so narrow rows are split fewer at a time.
constexpr std::size_t least_row_bytes = 2 * sizeof(u64);

// Flat, since every piece would otherwise carry a copy of the whole dictionary.
Task<Chunk> reorder(Context& context, Workspace& workspace, const Chunk& chunk, Buffer order) {
  co_await context.reserve(workspace, select_rows_reservation(chunk, chunk.rows) +
                                          columns_reservation(chunk.types(), chunk.rows));
  Chunk result = select_rows(workspace, chunk, order);
  for (Column& column : result.columns) column = flatten(workspace, column);
  workspace.release_reservation();
  co_return result;
}

std::size_t measuring_reservation(const std::vector<Chunk>& pieces) {
  std::size_t bytes = 0;
  for (const Chunk& piece : pieces) {
    for (const Column& column : piece.columns) {
      if (!column.heaps.empty()) bytes += HeapMove::reservation(piece.rows);
    }
  }
  return bytes;
}

// One wait for the device measures all the pieces. They are packed a chunk's worth at a time, since
// rows that shared a long string may each get a copy.
Task<> pack_into(Context& context, Workspace& workspace, std::vector<Chunk> pieces,
                 std::vector<RowStore*> stores) {
  co_await context.reserve(workspace, measuring_reservation(pieces));
  std::deque<Packer> packers;
  for (Chunk& piece : pieces) packers.emplace_back(workspace, std::move(piece));
  workspace.release_reservation();
  co_await context.finish(workspace);

  for (std::size_t first = 0; first < packers.size();) {
    std::size_t bytes = 0;
    std::size_t end = first;
    do {
      bytes += reserved_size(packers[end++].packed_bytes());
    } while (end < packers.size() && bytes < context.settings().chunk_bytes);
    co_await context.reserve(workspace, bytes);
    std::vector<PackedChunk> packed;
    for (std::size_t i = first; i < end; ++i) packed.push_back(packers[i].pack(workspace));
    co_await context.finish(workspace);
    for (PackedChunk& piece : packed) stores[first++]->add(std::move(piece));
  }
}

std::vector<RowStore> empty_stores(Context& context, i64 count) {
  expect(count > 0, "there is at least one partition");
  std::vector<RowStore> stores;
  stores.reserve(count);
  for (i64 i = 0; i < count; ++i) stores.emplace_back(context);
  return stores;
}

}  // namespace

int partition_count(const Context& context) {
  return static_cast<int>(std::clamp(context.settings().chunk_bytes / tuning::least_piece_bytes,
                                     tuning::least_partitions, tuning::most_partitions));
}

// Twice as many as would just do, since partitions are not even.
int partition_count(const Context& context, std::size_t times_too_large) {
  return static_cast<int>(std::clamp<std::size_t>(
      2 * (times_too_large + 1), tuning::least_partitions, partition_count(context)));
}

bool is_unsplit(std::size_t part, std::size_t whole) {
  return part * 100 >= whole * tuning::unsplit_percent;
}

Partitions::Partitions(Context& context, std::vector<int> keys, int count, int level)
    : context_(&context),
      key_count_(keys.size()),
      waiting_(context),
      partitions_(empty_stores(context, count)) {
  const PartitionHash hash{static_cast<u32>(count), static_cast<u32>(level),
                           context.settings().hash_mask};
  order_rows_ = [keys = std::move(keys), hash](Workspace& workspace, const Chunk& chunk) {
    return partition_rows(workspace, chunk, keys, hash);
  };
}

Partitions::Partitions(Context& context, std::vector<SortKey> keys, Chunk bounds)
    : context_(&context),
      key_count_(keys.size()),
      waiting_(context),
      partitions_(empty_stores(context, (2 * bounds.rows) + 1)) {
  order_rows_ = [keys = std::move(keys), bounds = std::move(bounds)](Workspace& workspace,
                                                                     const Chunk& chunk) {
    return partition_rows(workspace, chunk, keys, bounds);
  };
}

Task<> Partitions::add(Workspace& workspace, Chunk chunk) {
  const std::size_t enough = context_->settings().chunk_bytes / 2;
  if (chunk.rows * row_bytes_of(chunk.types()) >= enough) {
    co_await flush(workspace);
    co_await split(workspace, std::move(chunk));
  } else {
    co_await waiting_.keep(workspace, std::move(chunk));
    if (waiting_.bytes() >= enough) co_await flush(workspace);
  }
}

Task<> Partitions::flush(Workspace& workspace) { return add_all(workspace, waiting_); }

Task<> Partitions::add_all(Workspace& workspace, RowStore& rows) {
  if (&rows != &waiting_) co_await flush(workspace);
  while (!rows.empty()) {
    std::optional<Chunk> chunk = co_await rows.take(workspace);
    co_await split(workspace, std::move(*chunk));
  }
}

Task<> Partitions::split(Workspace& workspace, Chunk chunk) {
  const i64 parts = divide_up(chunk.rows, rows_per_chunk(*context_, least_row_bytes));
  if (parts == 1) {
    co_await split_at_once(workspace, std::move(chunk));
    co_return;
  }
  for (i64 part = 0; part < parts; ++part) {
    const i64 first = chunk.rows * part / parts;
    Chunk rows = chunk.slice(first, (chunk.rows * (part + 1) / parts) - first);
    co_await split_at_once(workspace, std::move(rows));
  }
}

Task<> Partitions::split_at_once(Workspace& workspace, Chunk chunk) {
  co_await context_->reserve(workspace, partition_reservation(chunk.rows, key_count_, count()));
  PartitionedRows order = order_rows_(workspace, chunk);
  const Buffer ends = workspace.download(order.ends);
  const Chunk ordered = co_await reorder(*context_, workspace, chunk, std::move(order.rows));
  co_await context_->finish(workspace);
  chunk = {};

  std::vector<Chunk> pieces;
  std::vector<RowStore*> stores;
  u32 begin = 0;
  for (int partition = united_ - 1; partition < count(); ++partition) {
    const u32 end = ends.as<u32>()[partition];
    if (end == begin) continue;
    pieces.push_back(ordered.slice(begin, end - begin));
    stores.push_back(&partitions_[partition < united_ ? 0 : partition]);
    begin = end;
  }
  co_await pack_into(*context_, workspace, std::move(pieces), std::move(stores));
}

void Partitions::unite_first(int count) {
  for (; united_ < count; ++united_) {
    partitions_[0].append(std::exchange(partitions_[united_], RowStore(*context_)));
  }
}

RowStore Partitions::take_all() {
  RowStore all = std::exchange(waiting_, RowStore(*context_));
  for (RowStore& partition : partitions_) all.append(std::exchange(partition, RowStore(*context_)));
  return all;
}

}  // namespace headrace
