#include "headrace/operators/row_index.hpp"

#include "headrace/compute/row_numbers.hpp"

namespace headrace {

Task<> row_index(Context& context, Channel& input, Channel& output, u64 first) {
  Workspace workspace = context.workspace();
  for (u64 rows_seen = first;;) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    Chunk& chunk = message->chunk;
    co_await context.reserve(workspace, reserved_size(chunk.rows * sizeof(u64)));
    chunk.columns.push_back(row_numbers(workspace, rows_seen, chunk.rows));
    rows_seen += chunk.rows;
    co_await context.finish(workspace);
    const bool wanted = co_await output.send(message->sequence, std::move(chunk));
    if (!wanted) break;
  }
}

}  // namespace headrace
