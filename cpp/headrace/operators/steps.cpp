#include "headrace/operators/steps.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <numeric>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/pack.hpp"
#include "headrace/compute/string_heap.hpp"

namespace headrace {

Task<Chunk> compact(Context& context, Workspace& workspace, Chunk chunk) {
  std::size_t needed = 0;
  for (const Column& column : chunk.columns) {
    if (!column.is_flat()) needed += column_reservation(column.type, column.size);
    if (holds_views(column.type)) needed += HeapMove::reservation(column.size);
  }
  co_await context.reserve(workspace, needed);
  const Packer packer(workspace, flatten(workspace, chunk));
  co_await context.finish(workspace);

  co_await context.reserve(workspace, reserved_size(packer.packed_bytes()));
  PackedChunk packed = packer.pack(workspace);
  Chunk result = unpack(workspace.stream(), packed);
  workspace.release_reservation();
  co_await context.finish(workspace);
  co_return result;
}

// A heap gets a buffer of its own, since it outlives the buffers that merging a column replaces.
Task<Chunk> detach(Context& context, Workspace& workspace, Chunk chunk) {
  const auto has_heaps = [](const Column& column) { return !column.string_heaps().empty(); };
  std::size_t needed = 0;
  for (const Column& column : chunk.columns) {
    const bool is_copied = has_heaps(column) ? !column.is_flat() : !column.selection.empty();
    if (is_copied) needed += column_reservation(column.type, column.size);
    if (has_heaps(column)) needed += HeapMove::reservation(column.size);
  }
  co_await context.reserve(workspace, needed);
  Chunk result{chunk.rows};
  RowCopies copies;
  for (const Column& column : chunk.columns) {
    result.columns.push_back(has_heaps(column) ? flatten(workspace, column, copies)
                                               : materialise(workspace, column, copies));
  }
  copies.run(workspace.stream());
  std::map<std::size_t, HeapMove> moves;
  for (std::size_t i = 0; i < result.columns.size(); ++i) {
    if (has_heaps(result.columns[i])) moves.try_emplace(i, workspace, result.columns[i]);
  }
  workspace.release_reservation();
  co_await context.finish(workspace);
  if (moves.empty()) co_return result;

  needed = 0;
  for (const auto& [index, move] : moves) {
    needed += reserved_size(result.columns[index].data.size()) + reserved_size(move.heap_bytes());
  }
  co_await context.reserve(workspace, needed);
  for (const auto& [index, move] : moves) {
    Column& column = result.columns[index];
    const Buffer heap = workspace.allocate(move.heap_bytes());
    column.data = workspace.allocate(column.data.size());
    move.run(workspace, column.data, heap);
    column.heaps.assign(heap.empty() ? 0 : 1, heap);
  }
  co_await context.finish(workspace);
  co_return result;
}

ChunkSink sink_into(Channel& channel) {
  return [&channel, sent = std::make_shared<std::atomic<u64>>(0)](Chunk chunk) {
    return channel.send((*sent)++, std::move(chunk));
  };
}

Task<> run_workers(Context& context, int count, const std::function<Task<>()>& worker) {
  std::vector<Task<>> workers;
  workers.reserve(count);
  for (int i = 0; i < count; ++i) workers.push_back(worker());
  return context.run_all(std::move(workers));
}

i64 rows_per_chunk(const Context& context, std::size_t row_bytes) {
  const std::size_t rows = context.settings().chunk_bytes / std::max<std::size_t>(row_bytes, 1);
  return static_cast<i64>(std::clamp<std::size_t>(rows, 1, max_chunk_rows));
}

// At least a word, since later operators add columns and scratch to even the narrowest row.
std::size_t row_bytes_of(const std::vector<DataType>& types) {
  std::size_t bytes = 0;
  for (const DataType& type : types) bytes += width_of(type);
  return std::max(bytes, sizeof(u64));
}

std::size_t string_bytes(const Chunk& chunk) {
  std::size_t bytes = 0;
  for (const Column& column : chunk.columns) {
    for (const Buffer& heap : column.string_heaps()) bytes += heap.size();
  }
  return bytes;
}

std::size_t flat_bytes(const Chunk& chunk) {
  std::size_t row_bytes = 0;
  for (const Column& column : chunk.columns) {
    row_bytes += width_of(column.type) + (column.is_nullable() ? 1 : 0);
  }
  return (chunk.rows * row_bytes) + string_bytes(chunk);
}

u64 first_row_number(const Context& context) {
  constexpr int row_bits = 47;
  return static_cast<u64>(context.settings().rank) << row_bits;
}

Chunk columns_of(const Chunk& chunk, const std::vector<int>& columns) {
  Chunk chosen{chunk.rows};
  for (const int column : columns) chosen.columns.push_back(chunk.columns[column]);
  return chosen;
}

std::vector<int> first_columns(std::size_t count) {
  std::vector<int> columns(count);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

}  // namespace headrace
