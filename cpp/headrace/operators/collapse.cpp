#include "headrace/operators/collapse.hpp"

#include <algorithm>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/run_lists.hpp"
#include "headrace/operators/row_store.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

// The rows are whole runs.
Task<Chunk> collapse_runs(Context& context, Workspace& workspace, Chunk chunk, int key_count) {
  std::size_t needed = run_starts_reservation(chunk.rows, key_count);
  for (const Column& column : chunk.columns) {
    needed += RunLists::reservation(column);
    if (!column.is_flat()) needed += column_reservation(column.type, column.size);
  }
  co_await context.reserve(workspace, needed);
  const Chunk flat = flatten(workspace, chunk);
  const Selection found = find_run_starts(workspace, flat, key_count);
  std::vector<RunLists> lists;
  for (std::size_t i = key_count; i < flat.columns.size(); ++i) {
    lists.emplace_back(workspace, flat.columns[i]);
  }
  workspace.release_reservation();
  const i64 runs = co_await context.read<i64>(workspace, found.count);
  chunk = {};

  const Chunk keys = columns_of(flat, first_columns(key_count));
  needed = reserved_size(sizeof(u32)) + select_rows_reservation(keys, runs) +
           columns_reservation(keys.types(), runs);
  for (const RunLists& list : lists) {
    needed += reserved_size(list.heap_bytes()) + column_reservation({TypeId::binary}, runs);
  }
  co_await context.reserve(workspace, needed);
  const Buffer starts = found.indexes.slice(0, runs * sizeof(u32));
  const Buffer too_large = workspace.allocate_zeroed(sizeof(u32));
  Chunk result = materialise(workspace, select_rows(workspace, keys, starts));
  for (const RunLists& list : lists) {
    result.columns.push_back(list.collect(workspace, starts, too_large));
  }
  workspace.release_reservation();
  const u32 failed = co_await context.read<u32>(workspace, too_large);
  if (failed != 0) fail(ErrorKind::unsupported, "a group's list takes 2 GiB or more");
  co_return result;
}

// The row at which the chunk's last run starts, or -1 if all its rows go on with the open run.
Task<i64> last_run_of(Context& context, Workspace& workspace, const Chunk& chunk, RowStore& open,
                      int key_count) {
  if (key_count == 0) co_return -1;
  Chunk previous;
  if (!open.empty()) previous = co_await open.read_around(workspace, open.rows() - 1);
  co_await context.reserve(workspace, last_run_reservation(key_count));
  const Buffer found = find_last_run(workspace, chunk, previous, key_count);
  const u32 last = co_await context.read<u32>(workspace, found);
  co_return i64{last} - 1;
}

}  // namespace

std::vector<DataType> collapsed_types(std::vector<DataType> types, int key_count) {
  expect(key_count >= 0 && key_count <= std::ssize(types), "a collapse's keys are input columns");
  for (std::size_t i = key_count; i < types.size(); ++i) {
    types[i] = {.id = TypeId::list, .children = {types[i]}};
  }
  return types;
}

Task<> collapse(Context& context, int key_count, Channel& input, Channel& output) {
  Workspace workspace = context.workspace();
  const ChunkSink send = sink_into(output);
  RowStore open(context);
  for (bool ended = false; !ended && !output.abandoned();) {
    std::optional<Message> message = co_await input.receive();
    ended = !message;
    RowStore closed(context);
    if (ended) {
      std::swap(closed, open);
    } else if (const Chunk chunk = std::move(message->chunk); chunk.rows > 0) {
      const i64 last = co_await last_run_of(context, workspace, chunk, open, key_count);
      if (last >= 0) std::swap(closed, open);
      const i64 cut = std::max<i64>(last, 0);
      Chunk rest = chunk.slice(cut, chunk.rows - cut);
      co_await open.keep(workspace, std::move(rest));
      if (cut > 0) closed.add(chunk.slice(0, cut));
    }
    if (std::max(open.rows(), closed.rows()) > max_chunk_rows) {
      fail(ErrorKind::unsupported, "a group's list takes 2 GiB or more");
    }
    if (closed.empty()) continue;
    Chunk runs = co_await closed.take_all(workspace);
    Chunk lists = co_await collapse_runs(context, workspace, std::move(runs), key_count);
    co_await send(std::move(lists));
  }
}

}  // namespace headrace
