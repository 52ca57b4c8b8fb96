#include "headrace/operators/repeat.hpp"

#include <algorithm>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/repeats.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

Task<bool> send_repeats(Context& context, Workspace& workspace, Chunk chunk,
                        const ChunkSink& send) {
  const std::size_t width = chunk.columns.size() - 2;
  const std::size_t row_bytes = row_bytes_of(chunk.types()) - sizeof(i64);
  const auto most_rows = static_cast<u64>(rows_per_chunk(context, row_bytes));
  co_await context.reserve(workspace, Repeats::reservation(chunk.rows));
  const Repeats repeats(workspace, chunk.columns[width], chunk.columns[width + 1], row_bytes);
  workspace.release_reservation();
  const Buffer counted = repeats.total();
  const u64 total = co_await context.read<u64>(workspace, counted);
  chunk.columns.resize(width);

  for (u64 begin = 0; begin < total;) {
    co_await context.reserve(workspace, reserved_size(sizeof(u64)));
    const Buffer cut = repeats.end_of_stretch(workspace, begin, context.settings().chunk_bytes);
    const u64 end = co_await context.read<u64>(workspace, cut);
    const auto count = static_cast<i64>(
        std::clamp(end, begin + 1, begin + std::min(total - begin, most_rows)) - begin);

    const DataType index_type{TypeId::int64};
    co_await context.reserve(workspace, reserved_size(count * sizeof(u32)) +
                                            column_reservation(index_type, count) +
                                            select_rows_reservation(chunk, count));
    const Buffer rows = workspace.allocate_array<u32>(count);
    Column indexes = allocate_column(workspace, index_type, count, false);
    repeats.list(workspace.stream(), begin, count, rows, indexes.data);
    Chunk result = select_rows(workspace, chunk, rows);
    result.columns.push_back(std::move(indexes));
    workspace.release_reservation();
    co_await context.finish(workspace);
    const bool wanted = co_await send(std::move(result));
    if (!wanted) co_return false;
    begin += count;
  }
  co_return true;
}

}  // namespace

std::vector<DataType> repeated_types(std::vector<DataType> types) {
  expect(types.size() >= 2 && types.back().id == TypeId::int64 && types.end()[-2] == types.back(),
         "rows to repeat end in a count and a size");
  types.pop_back();
  return types;
}

Task<> repeat_rows(Context& context, Channel& input, Channel& output) {
  Workspace workspace = context.workspace();
  const ChunkSink send = sink_into(output);
  for (bool wanted = true; wanted;) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    if (message->chunk.rows == 0) continue;
    wanted = co_await send_repeats(context, workspace, std::move(message->chunk), send);
  }
}

}  // namespace headrace
