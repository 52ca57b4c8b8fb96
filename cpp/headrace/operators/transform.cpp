#include "headrace/operators/transform.hpp"

#include <utility>

#include "headrace/compute/projection.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

constexpr int workers = 2;

Task<Chunk> apply(Context& context, Workspace& workspace, const Projection& projection,
                  Chunk chunk) {
  const std::size_t scratch_bytes = projection.scratch_bytes(chunk);
  const std::size_t filtering =
      projection.filters() ? MarkedRows::reservation(chunk.rows) + KeptRows::reservation(chunk) : 0;
  co_await context.reserve(workspace, reserved_size(scratch_bytes) + filtering);
  const Buffer scratch = workspace.allocate_zeroed(scratch_bytes);

  if (projection.filters()) {
    const MarkedRows marked = projection.mark_kept_rows(workspace, chunk, scratch);
    KeptRows kept(workspace, marked, std::move(chunk));
    const i64 rows = co_await context.read<i64>(workspace, marked.count());
    chunk = std::move(kept).take(rows);
  }

  Chunk result;
  if (chunk.rows > 0) {
    co_await context.reserve(workspace, projection.project_reservation(chunk.rows));
    result = projection.project(workspace, chunk, scratch);
  }
  workspace.release_reservation();
  if (projection.may_fail()) {
    const u32 fault = co_await context.read<u32>(workspace, scratch);
    projection.check(fault);
  } else if (projection.computes()) {
    co_await context.finish(workspace);
  }
  co_return result;
}

Task<> transform_chunks(Context& context, const Projection& projection, Channel& input,
                        Channel& output) {
  Workspace workspace = context.workspace();
  for (;;) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    Chunk result;
    if (projection.source().empty()) {
      result = projection.rearrange(std::exchange(message->chunk, {}));
    } else {
      result = co_await apply(context, workspace, projection, std::move(message->chunk));
    }
    const bool wanted = co_await output.send(message->sequence, std::move(result));
    if (!wanted) input.abandon();
  }
}

}  // namespace

Task<> transform(Context& context, const Program& program, Channel& input, Channel& output) {
  Projection projection(program);
  if (!projection.source().empty()) {
    const Module* module = co_await context.compile(projection.source());
    Workspace workspace = context.workspace();
    projection.prepare(workspace, *module);
    co_await context.finish(workspace);
  }
  const std::function<Task<>()> worker = [&] {
    return transform_chunks(context, projection, input, output);
  };
  co_await run_workers(context, workers, worker);
}

}  // namespace headrace
