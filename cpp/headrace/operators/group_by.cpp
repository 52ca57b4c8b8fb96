#include "headrace/operators/group_by.hpp"

#include <algorithm>

#include "headrace/compute/group_table.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

Task<> resize(Context& context, Workspace& workspace, GroupTable& table, u64 capacity) {
  co_await context.reserve(workspace, table.reservation(capacity));
  table.resize(workspace, capacity);
}

Task<GroupStatus> accumulate(Context& context, Workspace& workspace, GroupTable& table,
                             const Chunk& chunk) {
  co_await context.reserve(workspace, reserved_size(chunk.rows));
  const Buffer deferred = workspace.allocate(chunk.rows);
  for (bool retry = false;; retry = true) {
    table.accumulate(workspace, chunk, deferred, retry);
    const GroupStatus status = co_await context.read<GroupStatus>(workspace, table.status());
    table.check_rows(status);
    const u64 capacity = table.next_capacity(status);
    if (capacity != table.capacity()) {
      co_await resize(context, workspace, table, capacity);
    } else if (status.deferred_rows > 0) {
      table.probe_further();
    }
    if (status.deferred_rows == 0) co_return status;
  }
}

Task<> settle(Context& context, Workspace& workspace, GroupTable& table, const Chunk& chunk) {
  co_await context.reserve(workspace, reserved_size(chunk.rows * sizeof(u32)));
  const Buffer slot_of_row = table.plan_settling(workspace, chunk);
  GroupStatus status{};
  if (table.code().holds_strings) {
    status = co_await context.read<GroupStatus>(workspace, table.status());
  }
  co_await context.reserve(workspace, reserved_size(status.heap_bytes + 1));
  table.settle(workspace, chunk, slot_of_row, status.heap_bytes);
  co_await context.finish(workspace);
}

Task<> send_groups(Context& context, Workspace& workspace, GroupTable& table, u64 groups,
                   Channel& output) {
  const auto capacity = static_cast<i64>(table.capacity());
  co_await context.reserve(
      workspace,
      reserved_size(capacity) + selection_reservation(capacity, static_cast<i64>(groups)));
  const Buffer slots = table.list_groups(workspace, groups);
  const std::vector<DataType>& types = table.code().output_types;
  const std::size_t step = rows_per_chunk(context, row_bytes_of(types)) * sizeof(u32);
  for (std::size_t start = 0; start < slots.size() && !output.abandoned(); start += step) {
    const Buffer part = slots.slice(start, std::min(step, slots.size() - start));
    const auto rows = static_cast<i64>(part.size() / sizeof(u32));
    co_await context.reserve(workspace, columns_reservation(types, rows));
    Chunk chunk = table.emit(workspace, part);
    const GroupStatus status = co_await context.read<GroupStatus>(workspace, table.status());
    table.check_results(status);
    co_await output.send(start / step, std::move(chunk));
  }
}

}  // namespace

Task<> group_by(Context& context, const Aggregation& aggregation, Channel& input, Channel& output) {
  GroupTable table(aggregation, context.settings().hash_mask);
  const Module* module = co_await context.compile(table.code().source);
  Workspace workspace = context.workspace();
  table.prepare(workspace, *module);
  co_await resize(context, workspace, table, table.first_capacity(context.settings().chunk_bytes));

  GroupStatus status{};
  while (!output.abandoned()) {
    const std::optional<Message> message = co_await input.receive();
    if (!message) break;
    status = co_await accumulate(context, workspace, table, message->chunk);
    if (table.needs_settling(status)) co_await settle(context, workspace, table, message->chunk);
    table.end_chunk(message->chunk);
  }
  co_await send_groups(context, workspace, table, status.groups, output);
}

}  // namespace headrace
