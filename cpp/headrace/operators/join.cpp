#include "headrace/operators/join.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "headrace/operators/join_pass.hpp"
#include "headrace/operators/partitions.hpp"

namespace headrace {
namespace {

constexpr std::size_t most_partitions = 64;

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
    co_await pass.build(workspace);
    co_await pass.probe(workspace);
  }
}

// Both inputs are collected side by side, neither far ahead of the other, until one ends. That one
// is the smaller, or nearly. It is indexed at once, and its filters sent, even though the other
// may be waiting for a group-by whose scan those filters will shorten.
class Joiner {
 public:
  Joiner(Context& context, const Join& join, JoinSource left, JoinSource right, Channel& output)
      : context_(context),
        join_(join),
        inputs_{{{join.left, std::move(left)}, {join.right, std::move(right)}}},
        output_{output},
        progress_(context.runtime()) {}

  Task<> run() {
    std::vector<Task<>> collectors;
    for (std::size_t side = 0; side < inputs_.size(); ++side) {
      if (forced_build_side(join_).value_or(side) == side) collectors.push_back(collect(side));
    }
    co_await context_.run_all(std::move(collectors));
    if (!build_side_) co_return;
    Workspace workspace = context_.workspace();
    if (pass_) {
      co_await pass_->probe(workspace);
    } else {
      JoinInput& build = inputs_[*build_side_];
      co_await join_by_partition(context_, workspace, join_, build, inputs_[1 - *build_side_],
                                 partition_count(context_, join_, build), output_);
    }
  }

 private:
  Task<> collect(std::size_t side) {
    // However this ends, the other collector must not wait for it.
    const auto stop = [](Joiner* self) { self->stop_collecting(std::nullopt); };
    const std::unique_ptr<Joiner, decltype(stop)> stopper(this, stop);
    Workspace workspace = context_.workspace();
    JoinInput& input = inputs_[side];
    while (!input.has_ended()) {
      const bool may_go_on = co_await wait_for_turn(side);
      if (!may_go_on) co_return;
      co_await input.collect_one(context_, workspace);
    }
    if (output_.channel.abandoned() || !stop_collecting(side)) co_return;
    if (partition_count(context_, join_, input) > 1) co_return;
    pass_.emplace(context_, join_, input, inputs_[1 - side], output_);
    co_await pass_->build(workspace);
  }

  Task<bool> wait_for_turn(std::size_t side) {
    std::unique_lock lock(mutex_);
    bytes_[side] = inputs_[side].collected_bytes();
    progress_.notify_all();
    const std::size_t lead = context_.settings().chunk_bytes;
    while (!stopped_ && !forced_build_side(join_) && bytes_[side] > bytes_[1 - side] &&
           bytes_[side] - bytes_[1 - side] > lead) {
      co_await progress_.wait(lock);
    }
    co_return !stopped_ && !output_.channel.abandoned();
  }

  // Only the first call counts, and says so.
  bool stop_collecting(std::optional<std::size_t> build_side) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(stopped_, true)) return false;
    build_side_ = build_side;
    progress_.notify_all();
    return true;
  }

  Context& context_;
  const Join& join_;
  std::array<JoinInput, 2> inputs_;
  JoinOutput output_;
  std::optional<JoinPass> pass_;

  std::mutex mutex_;
  Signal progress_;
  std::array<std::size_t, 2> bytes_{};
  bool stopped_ = false;
  std::optional<std::size_t> build_side_;
};

}  // namespace

Task<> join(Context& context, const Join& join, JoinSource left, JoinSource right,
            Channel& output) {
  Joiner joiner(context, join, std::move(left), std::move(right), output);
  co_await joiner.run();
}

}  // namespace headrace
