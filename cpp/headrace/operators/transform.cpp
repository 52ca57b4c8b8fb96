#include "headrace/operators/transform.hpp"

#include <utility>

#include "headrace/compute/projection.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

constexpr int workers = 2;

Task<Chunk> apply(Context& context, Workspace& workspace, const Projection& projection,
                  Chunk chunk) {
  const std::size_t selecting =
      projection.filters() ? Projection::select_reservation(chunk.rows) : 0;
  const std::size_t scratch_bytes = projection.scratch_bytes(chunk);
  co_await context.reserve(workspace, reserved_size(scratch_bytes) + selecting);
  const Buffer scratch = workspace.allocate_zeroed(scratch_bytes);

  ProjectionStatus status{static_cast<u64>(chunk.rows), 0};
  Buffer selection;
  if (projection.filters()) {
    const Buffer kept = projection.select(workspace, chunk, scratch);
    status = co_await context.read<ProjectionStatus>(workspace, scratch);
    if (std::cmp_less(status.kept_rows, chunk.rows)) {
      selection = kept.slice(0, status.kept_rows * sizeof(u32));
    }
  }

  const auto rows = static_cast<i64>(status.kept_rows);
  co_await context.reserve(workspace, projection.project_reservation(chunk, rows));
  const u64 submitted = workspace.stream().submitted();
  Chunk result = projection.project(workspace, chunk, selection, rows, scratch);
  workspace.release_reservation();
  if (!projection.filters() || workspace.stream().submitted() != submitted) {
    status = co_await context.read<ProjectionStatus>(workspace, scratch);
  }
  projection.check(status);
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
