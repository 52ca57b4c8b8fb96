#include "headrace/operators/transform.hpp"

#include <algorithm>
#include <utility>

#include "headrace/compute/projection.hpp"
#include "headrace/operators/arena_sizer.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

constexpr int workers = 2;
constexpr std::size_t least_usual_arena_bytes = 16 << 10;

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

struct Attempt {
  std::optional<Chunk> result;  // Nothing if the arena ran out.
  row::ArenaUse use;
};

bool ran_out(row::ArenaUse use, const Buffer& arena) {
  return use.requested > arena.size() || use.largest_refused > 0;
}

Task<Attempt> attempt(Context& context, Workspace& workspace, const Projection& projection,
                      Chunk chunk, std::size_t arena_bytes) {
  const std::size_t scratch_bytes = projection.scratch_bytes(chunk);
  const std::size_t filtering =
      projection.filters() ? MarkedRows::reservation(chunk.rows) + KeptRows::reservation(chunk) : 0;
  co_await context.reserve(workspace, reserved_size(scratch_bytes) + reserved_size(arena_bytes) +
                                          filtering + projection.project_reservation(chunk.rows));
  const Buffer scratch = workspace.allocate_zeroed(scratch_bytes);
  const Buffer arena = workspace.allocate(arena_bytes);

  if (projection.filters()) {
    const MarkedRows marked = projection.mark_kept_rows(workspace, chunk, scratch, arena);
    KeptRows kept(workspace, marked, std::move(chunk));
    const Buffer filtered = workspace.download(scratch.slice(0, sizeof(Projection::Status)));
    const i64 rows = co_await context.read<i64>(workspace, marked.count());
    const row::ArenaUse use = filtered.as<Projection::Status>()->filtering;
    if (ran_out(use, arena)) co_return Attempt{std::nullopt, use};
    chunk = std::move(kept).take(rows);
  }

  Chunk result;
  if (chunk.rows > 0) result = projection.project(workspace, chunk, scratch, arena);
  workspace.release_reservation();
  const auto status = co_await context.read<Projection::Status>(workspace, scratch);
  if (ran_out(status.computing, arena)) co_return Attempt{std::nullopt, status.computing};
  projection.check(status.fault);
  const row::ArenaUse use{std::max(status.filtering.requested, status.computing.requested), 0};
  co_return Attempt{std::move(result), use};
}

// A chunk may leave in pieces, so one worker numbers them all.
Task<> transform_with_arenas(Context& context, const Projection& projection, Channel& input,
                             Channel& output) {
  Workspace workspace = context.workspace();
  ArenaSizer sizer(std::max(context.settings().chunk_bytes, least_usual_arena_bytes));
  for (u64 sent = 0;;) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    for (i64 done = 0, rows = message->chunk.rows; done < rows;) {
      ArenaSizer::Launch launch = sizer.first_try(rows - done);
      Attempt last;
      for (;;) {
        Chunk piece = message->chunk.slice(done, launch.rows);
        last =
            co_await attempt(context, workspace, projection, std::move(piece), launch.arena_bytes);
        if (last.result) break;
        launch = sizer.next_try(launch, last.use);
      }
      sizer.succeeded(launch, last.use);
      done += launch.rows;
      if (done == rows) message->chunk = {};
      const bool wanted = co_await output.send(sent++, std::move(*last.result));
      if (wanted) continue;
      input.abandon();
      co_return;
    }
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
  if (projection.makes_bytes()) {
    co_await transform_with_arenas(context, projection, input, output);
    co_return;
  }
  const std::function<Task<>()> worker = [&] {
    return transform_chunks(context, projection, input, output);
  };
  co_await run_workers(context, workers, worker);
}

}  // namespace headrace
