#include "headrace/operators/running.hpp"

#include <utility>

#include "headrace/compute/running_scan.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {

Task<> scan_on(Context& context, Workspace& workspace, const Running& operation, Chunk& chunk,
               Chunk& carry) {
  co_await context.reserve(workspace, running_scan_reservation(operation, chunk));
  const Chunk results = running_scan(workspace, operation, chunk, carry);
  Chunk keyed = columns_of(chunk, operation.keys);
  for (const Column& column : results.columns) {
    keyed.columns.push_back(column);
    chunk.columns.push_back(column);
  }
  Chunk last_row = keyed.slice(keyed.rows - 1, 1);
  carry = co_await compact(context, workspace, std::move(last_row));
}

Task<> running(Context& context, const Running& operation, Channel& input, Channel& output,
               Chunk carry) {
  Workspace workspace = context.workspace();
  for (;;) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    co_await scan_on(context, workspace, operation, message->chunk, carry);
    const bool wanted = co_await output.send(message->sequence, std::move(message->chunk));
    if (!wanted) break;
  }
}

}  // namespace headrace
