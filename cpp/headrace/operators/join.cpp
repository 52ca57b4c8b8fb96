#include "headrace/operators/join.hpp"

#include <algorithm>
#include <utility>

#include "headrace/operators/join_pass.hpp"
#include "headrace/operators/partitions.hpp"

namespace headrace {
namespace {

constexpr std::size_t most_partitions = 64;

// Collects from whichever input has given less so far, until one ends. That one is the smaller, or
// nearly, and about as much of the other has been collected.
Task<JoinInput*> collect_build_side(Context& context, Workspace& workspace, const Join& join,
                                    JoinInput& left, JoinInput& right, const Channel& output) {
  while (!output.abandoned()) {
    const bool is_left = join.order == Join::Order::none
                             ? left.collected_bytes() < right.collected_bytes()
                             : join.order == Join::Order::right;
    JoinInput& input = is_left ? left : right;
    co_await input.collect_one(context, workspace);
    if (input.has_ended()) co_return &input;
  }
  co_return nullptr;
}

int partition_count(const Context& context, const Join& join, const JoinInput& build) {
  if (join.left.keys.empty() || join.comparison != Join::Comparison::equal ||
      join.order != Join::Order::none) {
    return 1;
  }
  const std::size_t for_bytes = build.collected_bytes() / context.settings().partition_bytes;
  // Twice as many as would just do, since partitions are not even.
  const auto for_rows = static_cast<std::size_t>(build.collected_rows() / max_chunk_rows * 2);
  return static_cast<int>(std::min(std::max(for_bytes, for_rows) + 1, most_partitions));
}

Task<> scatter(Workspace& workspace, JoinInput& input, Partitions& partitions) {
  for (;;) {
    std::optional<Chunk> chunk = co_await input.next();
    if (!chunk) break;
    co_await partitions.add(workspace, std::move(*chunk));
  }
}

Task<> join_by_partition(Context& context, Workspace& workspace, const Join& join, JoinInput& build,
                         JoinInput& probe, int count, JoinOutput& output) {
  Partitions build_partitions(context, build.role().keys, count);
  Partitions probe_partitions(context, probe.role().keys, count);
  co_await scatter(workspace, build, build_partitions);
  co_await scatter(workspace, probe, probe_partitions);
  for (int partition = 0; partition < count && !output.channel.abandoned(); ++partition) {
    JoinInput build_part(build.role(), {nullptr, build.source().types});
    JoinInput probe_part(probe.role(), {nullptr, probe.source().types});
    for (Chunk& chunk : build_partitions.take(workspace, partition))
      build_part.add(std::move(chunk));
    for (Chunk& chunk : probe_partitions.take(workspace, partition))
      probe_part.add(std::move(chunk));
    co_await context.finish(workspace);
    JoinPass pass(context, join, build_part, probe_part, output);
    co_await pass.run();
  }
}

}  // namespace

Task<> join(Context& context, const Join& join, JoinSource left, JoinSource right,
            Channel& output) {
  Workspace workspace = context.workspace();
  JoinInput left_input(join.left, std::move(left));
  JoinInput right_input(join.right, std::move(right));
  JoinInput* build =
      co_await collect_build_side(context, workspace, join, left_input, right_input, output);
  if (build == nullptr) co_return;
  JoinInput& probe = build == &left_input ? right_input : left_input;

  JoinOutput numbered{output};
  const int partitions = partition_count(context, join, *build);
  if (partitions > 1) {
    co_await join_by_partition(context, workspace, join, *build, probe, partitions, numbered);
  } else {
    JoinPass pass(context, join, *build, probe, numbered);
    co_await pass.run();
  }
}

}  // namespace headrace
