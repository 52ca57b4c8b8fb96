#include "headrace/operators/ranks/held_rows.hpp"

#include <utility>

namespace headrace {

Task<> hold_all(Context& context, JoinInput& input) {
  Workspace workspace = context.workspace();
  while (!input.has_ended()) {
    co_await input.collect_one(workspace);
    workspace.release_reservation();
  }
}

Task<> pass_on(Context& context, JoinInput& input, Channel& output) {
  Workspace workspace = context.workspace();
  for (u64 sequence = 0; !output.abandoned(); ++sequence) {
    std::optional<Chunk> chunk = co_await input.next(workspace);
    workspace.release_reservation();
    if (!chunk) break;
    co_await output.send(sequence, std::move(*chunk));
  }
  output.close();
}

Task<> broadcast_rows(Context& context, JoinInput& input, Exchange& exchange) {
  Workspace workspace = context.workspace();
  for (;;) {
    std::optional<Chunk> chunk = co_await input.next(workspace);
    if (!chunk) break;
    co_await exchange.send_to_all(workspace, std::move(*chunk));
  }
  exchange.finish();
}

}  // namespace headrace
