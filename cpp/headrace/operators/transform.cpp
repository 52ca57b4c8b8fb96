#include "headrace/operators/transform.hpp"

#include "headrace/compute/projection.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

constexpr int workers = 2;

Task<Chunk> apply(Context& context, Workspace& workspace, const Projection& projection,
                  Chunk chunk) {
  const std::size_t selecting =
      projection.filters() ? Projection::select_reservation(chunk.rows) : 0;
  co_await context.reserve(workspace, reserved_size(sizeof(u32)) + selecting);
  const Buffer fault = workspace.allocate_zeroed(sizeof(u32));

  i64 rows = chunk.rows;
  Buffer selection;
  if (projection.filters()) {
    const Selection kept = projection.select(workspace, chunk, fault.as<u32>());
    rows = co_await context.read<i64>(workspace, kept.count);
    if (rows < chunk.rows) selection = kept.indexes.slice(0, rows * sizeof(u32));
  }

  co_await context.reserve(workspace, projection.project_reservation(chunk, rows));
  Chunk result = projection.project(workspace, chunk, selection, rows, fault.as<u32>());
  workspace.release_reservation();
  const u32 failure = co_await context.read<u32>(workspace, fault);
  projection.check(failure);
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
