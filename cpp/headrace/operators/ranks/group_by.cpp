// Each rank aggregates its own rows, and sends the partial groups to the rank that merges them.
#include "headrace/operators/group_by.hpp"

#include <utility>

#include "headrace/compute/partial_aggregation.hpp"
#include "headrace/operators/ranks/exchange.hpp"
#include "headrace/operators/ranks/operators.hpp"

namespace headrace {
namespace {

struct GroupSender {
  Exchange& exchange;
  Workspace workspace;
  std::vector<int> keys;

  Task<bool> send(Chunk groups) {
    if (keys.empty()) {
      co_await exchange.send(workspace, 0, std::move(groups));
    } else {
      co_await exchange.send_by_hash(workspace, std::move(groups), keys);
    }
    workspace.release_reservation();
    co_return true;
  }
};

Task<> send_partial_groups(Context& context, const Aggregation& aggregation, Channel& input,
                           Exchange& exchange) {
  GroupSender sender{exchange, context.workspace(), first_columns(aggregation.key_count)};
  const ChunkSink sink = [&sender](Chunk groups) { return sender.send(std::move(groups)); };
  co_await group_partially(context, aggregation, input, sink);
  exchange.finish();
}

}  // namespace

std::vector<int> column_origins(const Program& program) {
  std::vector<int> origins;
  for (const int output : program.outputs) {
    const Instruction& source = program.instructions[output];
    origins.push_back(source.op == Instruction::Op::column ? source.column : -1);
  }
  return origins;
}

Task<> group_by_on_ranks(Peers& peers, const Aggregation& aggregation, Channel& input,
                         FuturePlacement placement, Channel& output) {
  Context& context = peers.context();
  const bool has_keys = aggregation.key_count > 0;
  std::vector<int> keys = column_origins(aggregation.program);
  keys.resize(aggregation.key_count);
  Placement before;
  if (has_keys) before = co_await placement();
  if (before.positions_in(keys)) {
    peers.note_distribution("reuse");
    peers.publish(known_placement(before.through(keys)));
    co_await group_by(context, aggregation, input, output);
    co_return;
  }

  peers.note_distribution(has_keys ? "shuffle" : "gather");
  peers.publish(known_placement(Placement::by(first_columns(keys.size()))));
  const Aggregation merge = merge_of(aggregation);
  Exchange exchange(peers);
  Channel& partials = peers.make_channel();
  std::vector<Task<>> parts;
  parts.push_back(send_partial_groups(context, aggregation, input, exchange));
  parts.push_back(exchange.deliver(partials, depends_on_order(aggregation)));
  if (has_keys || peers.rank() == 0) {
    parts.push_back(run_between(group_by(context, merge, partials, output), {&partials}));
  }
  co_await context.run_all(std::move(parts));
}

}  // namespace headrace
