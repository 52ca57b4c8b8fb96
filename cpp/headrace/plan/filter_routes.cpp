#include "headrace/plan/filter_routes.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "headrace/plan/rewrite.hpp"

namespace headrace {
namespace {

using Kind = Join::Kind;

struct Origin {
  int node;
  int column;

  auto operator<=>(const Origin&) const = default;
};
using Origins = std::vector<Origin>;

const Join::Input& input_of(const Join& join, int input) {
  return input == 0 ? join.left : join.right;
}

bool keeps_unmatched_rows(const Join& join, int input) {
  return join.kind == Kind::full || (input == 0 ? join.kind == Kind::left || join.kind == Kind::anti
                                                : join.kind == Kind::right);
}

bool may_be_null_extended(const Join& join, int input) {
  return keeps_unmatched_rows(join, 1 - input);
}

Origins through(const Program& program, int output, int input) {
  const auto can_fail = [](const Instruction& step) { return step.failure.has_value(); };
  const Instruction& source = program.output(output);
  if (source.op != Instruction::Op::column || std::ranges::any_of(program.instructions, can_fail)) {
    return {};
  }
  return {{input, source.column}};
}

Origins through(const Aggregation& aggregation, int output, int input) {
  const auto can_fail = [&](const Aggregate& aggregate) {
    return aggregate.failure &&
           width_of(aggregation.program.output(aggregate.argument).type) > sizeof(u64);
  };
  if (output >= aggregation.key_count || std::ranges::any_of(aggregation.aggregates, can_fail)) {
    return {};
  }
  return through(aggregation.program, output, input);
}

// A key's filter holds for the other side's key too, since only equal keys meet.
Origins through(const Join& join, int output, const std::vector<int>& inputs) {
  const auto left_outputs = static_cast<int>(join.left.outputs.size());
  const int side = output < left_outputs ? 0 : 1;
  if (join.left.if_keys_repeat || join.right.if_keys_repeat || may_be_null_extended(join, side)) {
    return {};
  }
  const Join::Input& own = input_of(join, side);
  const int column = own.outputs[output - (side * left_outputs)];
  Origins origins{{inputs[side], column}};
  for (std::size_t key = 0; key < own.keys.size(); ++key) {
    if (own.keys[key] != column || join.comparison != Join::Comparison::equal) continue;
    origins.push_back({inputs[1 - side], input_of(join, 1 - side).keys[key]});
  }
  return origins;
}

Origins origins_of(const PlanNode& node, int column) {
  Origins unchanged;
  for (const int input : node.inputs) unchanged.push_back({input, column});
  return std::visit(
      Overloaded{[&](const Program& step) { return through(step, column, node.inputs[0]); },
                 [&](const Aggregation& step) { return through(step, column, node.inputs[0]); },
                 [&](const Join& step) { return through(step, column, node.inputs); },
                 [&](const Sort& step) { return step.limit ? Origins{} : unchanged; },
                 [&](const Concat&) { return unchanged; }, [](const auto&) { return Origins{}; }},
      node.operation);
}

}  // namespace

std::vector<FilterRoute> filter_routes(const Plan& plan, const std::vector<std::size_t>& readers,
                                       int node, int input) {
  const Join& join = std::get<Join>(plan.nodes[node].operation);
  const Join::Input& side = input_of(join, input);
  if (keeps_unmatched_rows(join, input) || join.nulls_equal || side.if_keys_repeat ||
      join.comparison != Join::Comparison::equal) {
    return {};
  }
  std::vector<FilterRoute> routes;
  for (int key = 0; std::cmp_less(key, side.keys.size()); ++key) {
    std::set<Origin> seen;
    for (Origins pending{{plan.nodes[node].inputs[input], side.keys[key]}}; !pending.empty();) {
      const Origin origin = pending.back();
      pending.pop_back();
      // Another reader may want the rows.
      if (readers[origin.node] > 1 || !seen.insert(origin).second) continue;
      const PlanNode& source = plan.nodes[origin.node];
      if (source.inputs.empty()) routes.push_back({key, origin.node, origin.column});
      std::ranges::copy(origins_of(source, origin.column), std::back_inserter(pending));
    }
  }
  return routes;
}

}  // namespace headrace
