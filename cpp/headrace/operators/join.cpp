#include "headrace/operators/join.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <utility>

#include "headrace/flow/signal.hpp"
#include "headrace/operators/large_join.hpp"
#include "headrace/operators/tuning.hpp"
#include "headrace/operators/unique_keys.hpp"

namespace headrace {
namespace {

// The input that has a head start is collected first, and is the build side if it ends within that.
// Otherwise both are collected side by side, neither far ahead of the other, until one ends. That
// one is the smaller, or nearly. It is indexed at once, and its filters sent, even though the other
// may be waiting for a group-by whose scan those filters will shorten.
class Joiner {
 public:
  Joiner(Context& context, const Join& join, JoinSource left, JoinSource right, Channel& output)
      : context_(context),
        join_(join),
        work_{context, join, {left.types, right.types}, sink_into(output), output},
        allowance_(context),
        inputs_{{{context, left.channel}, {context, right.channel}}},
        filter_targets_{std::move(left.filter_targets), std::move(right.filter_targets)},
        first_(left.head_start > 0 ? 0 : 1),
        head_start_(std::max(left.head_start, right.head_start)),
        progress_(context.runtime()) {}

  Task<> run() {
    std::vector<Task<>> collectors;
    for (std::size_t side = 0; side < inputs_.size(); ++side) {
      if (forced_build_side(join_).value_or(side) == side) collectors.push_back(collect(side));
    }
    co_await context_.run_all(std::move(collectors));
    let_second_input_flow();
    if (!build_side_) co_return;
    const std::size_t probe_side = 1 - *build_side_;
    JoinInput& probe = inputs_[probe_side];
    if (!pass_) {
      co_await large_join(work_, allowance_, *build_side_, inputs_[*build_side_], probe);
      co_return;
    }
    Workspace workspace = context_.workspace();
    probe.end_partitions();
    if (work_.role(probe_side).if_keys_repeat) {
      co_await check_unique_keys(work_, workspace, probe_side, probe);
    }
    const ChunkSource source = [&probe](Workspace& own) { return probe.next(own); };
    co_await pass_->probe(workspace, source, probe_workers());
  }

 private:
  [[nodiscard]] int probe_workers() const {
    if (join_.order != Join::Order::none) return 1;
    const std::size_t chunks = context_.memory().budget->limit() /
                               std::max<std::size_t>(context_.settings().chunk_bytes, 1);
    return static_cast<int>(std::clamp<std::size_t>(
        chunks / tuning::chunks_per_probe_worker / allowance_.holders(), 1, tuning::probe_workers));
  }

  Task<> collect(std::size_t side) {
    // However this ends, the other collector must not wait for it.
    const auto stop = [](Joiner* self) { self->stop_collecting(std::nullopt); };
    const std::unique_ptr<Joiner, decltype(stop)> stopper(this, stop);
    Workspace workspace = context_.workspace();
    JoinInput& input = inputs_[side];
    while (!input.has_ended()) {
      const bool may_go_on = co_await wait_for_turn(side);
      if (!may_go_on) co_return;
      if (must_be_partitioned(input.stored())) {
        input.start_partitions(work_.role(side).keys, partition_count(context_), 0);
        co_await input.partitions()->add_all(workspace, input.stored());
      }
      co_await input.collect_one(workspace);
    }
    if (work_.output.abandoned() || !stop_collecting(side)) co_return;
    co_await build(workspace, side);
    let_second_input_flow();
  }

  // Rows that are split as they come spill only once.
  [[nodiscard]] bool must_be_partitioned(const RowStore& rows) const {
    return joins_by_hash(join_) && join_.order == Join::Order::none && !join_.left.if_keys_repeat &&
           !join_.right.if_keys_repeat &&
           rows.bytes(work_.index_bytes_per_row()) > allowance_.ceiling();
  }

  Task<> build(Workspace& workspace, std::size_t side) {
    RowStore& rows = inputs_[side].stored();
    const std::vector<FilterTarget>& targets = filter_targets_[1 - side];
    const std::size_t bytes = rows.bytes(work_.index_bytes_per_row());
    const bool fits =
        !inputs_[side].partitions() && rows.rows() <= max_chunk_rows &&
        (rows.rows() <= 1 || (bytes <= allowance_.ceiling() && allowance_.try_hold(bytes)));
    if (fits) {
      const std::size_t available = allowance_.available();
      const std::size_t spare = (available - std::min(available, bytes)) / 2;
      pass_.emplace(work_, side);
      co_await pass_->build(workspace, std::move(rows), spare, targets);
      allowance_.settle(pass_->bytes());
    } else if (!targets.empty()) {
      filter_allowance_.emplace(context_);
      const std::size_t most = filter_allowance_->available() / tuning::large_filter_divisor;
      filter_allowance_->hold(most);
      const std::size_t taken =
          co_await send_large_filters(work_, workspace, side, inputs_[side], targets, most);
      filter_allowance_->settle(taken);
    }
  }

  Task<bool> wait_for_turn(std::size_t side) {
    std::unique_lock lock(mutex_);
    bytes_[side] = inputs_[side].collected_weight();
    if (side == first_ && !forced_build_side(join_) && has_used_head_start()) {
      is_race_ = true;
      let_second_input_flow();
    }
    progress_.notify_all();
    while (!stopped_ && must_wait(side)) co_await progress_.wait(lock);
    co_return !stopped_ && !work_.output.abandoned();
  }

  [[nodiscard]] bool has_used_head_start() const {
    return inputs_[first_].collected_rows() > head_start_ ||
           bytes_[first_] > allowance_.available() / tuning::head_start_divisor;
  }

  [[nodiscard]] bool must_wait(std::size_t side) const {
    if (!is_race_) return side != first_;
    return bytes_[side] > bytes_[1 - side] &&
           bytes_[side] - bytes_[1 - side] > context_.settings().chunk_bytes;
  }

  void let_second_input_flow() {
    if (second_input_flows_.exchange(true)) return;
    for (const FilterTarget& target : filter_targets_[1 - first_]) {
      target.sifter->stop_expecting_filter();
    }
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
  JoinWork work_;
  Allowance allowance_;
  std::optional<Allowance> filter_allowance_;  // Only without a pass.
  std::array<JoinInput, 2> inputs_;
  std::array<std::vector<FilterTarget>, 2> filter_targets_;
  std::optional<JoinPass> pass_;
  std::size_t first_;
  i64 head_start_;
  std::atomic<bool> second_input_flows_ = false;

  std::mutex mutex_;
  Signal progress_;
  std::array<std::size_t, 2> bytes_{};
  bool is_race_ = false;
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
