// The stages that need the ranks to communicate. All of them start on all ranks, at once. Their
// inputs are cut short only when no rank needs them any more.
#include <functional>
#include <utility>

#include "headrace/comm/collectives.hpp"
#include "headrace/io/parquet/catalog.hpp"
#include "headrace/operators/frame_scan.hpp"
#include "headrace/operators/ranks/exchange.hpp"
#include "headrace/operators/ranks/operators.hpp"
#include "headrace/plan/distribution.hpp"
#include "headrace/plan/rewrite.hpp"
#include "headrace/plan/serialise.hpp"
#include "headrace/plan/stages.hpp"

namespace headrace {

// Sizes shape a plan, and each rank looks at the files for itself.
Task<> Stages::compare_plans() {
  Plan shared = plan_;
  // Each rank may have a target of its own.
  if (auto* sink = std::get_if<FileSinkRequest>(&shared.nodes.back().operation)) *sink = {};
  std::string decided =
      serialise(std::move(shared)) + std::to_string(context_.settings().hash_mask);
  for (const Stage& stage : stages_) {
    for (const Input& input : stage.inputs) decided += input.head_start > 0 ? '1' : '0';
  }
  std::vector<i64> own{static_cast<i64>(std::hash<std::string>{}(decided))};
  const comm::CollectiveId id{static_cast<u32>(stages_.size()), 0};
  const std::vector<std::vector<i64>> all =
      co_await comm::all_gather(*session_, id, std::move(own));
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank] == all[0]) continue;
    fail(ErrorKind::invalid_operation, "ranks 0 and ", rank,
         " have different plans: all ranks must run the same query, and see the same files");
  }
}

Task<> Stages::start_on_ranks() {
  co_await compare_plans();
  for (Stage& stage : stages_) {
    if (!stage.peers && &stage != &stages_.back()) continue;
    if (!stage.started.exchange(true)) spawn(stage);
    if (stage.peers) context_.spawn(release_when_all_resign(stage));
  }
}

Task<> Stages::release_when_all_resign(Stage& stage) {
  co_await stage.peers->wait_for_all_to_resign();
  for (Input& input : stage.inputs) release(input);
}

Task<> Stages::end_on_all_ranks() {
  if (session_ == nullptr) co_return;
  const comm::CollectiveId id{static_cast<u32>(stages_.size()), 1};
  co_await comm::barrier(*session_, id);
}

FuturePlacement Stages::placement_of(const Stage& stage) {
  const Operation& operation = stage.node.operation;
  if (const auto* program = std::get_if<Program>(&operation)) {
    return placement_through(placement_of(stage.inputs.front().source), column_origins(*program));
  }
  const auto* join = std::get_if<Join>(&operation);
  if (std::holds_alternative<Aggregation>(operation) ||
      (join != nullptr && can_join_on_ranks(*join))) {
    return [peers = stage.peers.get()] { return peers->placement(); };
  }
  return known_placement();
}

Task<> Stages::operate_on_first_rank(Stage& stage) {
  Peers& peers = *stage.peers;
  std::vector<Task<>> parts;
  std::vector<Channel*> gathered;
  for (Input& input : stage.inputs) {
    gathered.push_back(&peers.make_channel());
    parts.push_back(gather_on_first_rank(peers, start(input), *gathered.back()));
    input.gathered = gathered.back();
  }
  if (peers.rank() == 0) parts.push_back(run_between(operate(stage), std::move(gathered)));
  return context_.run_all(std::move(parts));
}

// No join's filter passes a row index, so a scan below one gives all that it lists.
Task<> Stages::number_rows_on_ranks(Stage& stage) {
  Channel& input = start(stage.inputs.front());
  const Operation* source = whole_scan_below(plan_, stage.node.inputs.front());
  if (source == nullptr) {
    co_await row_index_on_ranks(*stage.peers, input, stage.output);
    co_return;
  }
  i64 rows = 0;
  if (const auto* scan = std::get_if<FrameScan>(source)) {
    const bool is_given = !scan->types.empty();
    rows = is_given ? frames_.at(scan->frame).rows() : scan->rows;
    if (!is_given || !frames_are_shares_) rows = rows_in_share(context_.settings(), rows);
  } else {
    const auto catalog = co_await cache_.find_catalog(std::get<ParquetScanRequest>(*source));
    for (const parquet::GroupRows& group : catalog->groups) rows += group.end - group.begin;
  }
  co_await row_index_on_ranks(*stage.peers, rows, input, stage.output);
}

Task<> Stages::operate_on_ranks(Stage& stage) {
  Peers& peers = *stage.peers;
  Channel& output = stage.output;
  const auto input = [&]() -> Channel& { return start(stage.inputs.front()); };
  const auto placement = [&](std::size_t i) { return placement_of(stage.inputs[i].source); };
  return std::visit(
      Overloaded{
          [&](const Aggregation& node) {
            return group_by_on_ranks(peers, node, input(), placement(0), output);
          },
          [&](const Sort& node) {
            const auto run_keys = run_keys_of_sort(plan_, &stage.node - plan_.nodes.data());
            return sort_on_ranks(peers, node.keys, node.limit, run_keys, input(), output);
          },
          [&](const RowSlice& range) { return slice_on_ranks(peers, range, input(), output); },
          [&](const RowIndex&) { return number_rows_on_ranks(stage); },
          [&](const Running& node) { return running_on_ranks(peers, node, input(), output); },
          [&](const Shift& node) { return shift_on_ranks(peers, node, input(), output); },
          [&](const HorizontalConcat& node) {
            return horizontal_concat_on_ranks(peers, start_all(stage), node.broadcasts,
                                              node.if_heights_differ, output);
          },
          [&](const Join& node) {
            if (!can_join_on_ranks(node)) return operate_on_first_rank(stage);
            return join_on_ranks(
                peers, node, {start_join_input(stage.inputs[0]), start_join_input(stage.inputs[1])},
                {placement(0), placement(1)}, output);
          },
          [&](const Concat&) { return concat_on_ranks(peers, starters(stage), output); },
          [&](const auto&) { return operate_on_first_rank(stage); }},
      stage.node.operation);
}

}  // namespace headrace
