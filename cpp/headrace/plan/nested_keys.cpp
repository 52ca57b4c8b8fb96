#include "headrace/plan/nested_keys.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace headrace {
namespace {

using Types = std::vector<DataType>;

bool nests_floats(const DataType& type) {
  return std::ranges::any_of(type.children, [](const DataType& child) {
    return child.id == TypeId::float32 || child.id == TypeId::float64 || nests_floats(child);
  });
}

Program passing_on(const Types& types) {
  Program program{{}, std::vector<int>(types.size())};
  std::iota(program.outputs.begin(), program.outputs.end(), 0);
  for (const int column : program.outputs) {
    program.instructions.push_back({Instruction::Op::column, types[column], column});
  }
  return program;
}

// Returns the new instruction's position.
int add_nested_key(Program& program, int value) {
  program.instructions.push_back({.op = Instruction::Op::call,
                                  .type = {TypeId::binary},
                                  .function = "nested_key",
                                  .arguments = {value}});
  return static_cast<int>(program.instructions.size()) - 1;
}

// Returns the new column.
int add_key_column(Program& program, int column) {
  program.outputs.push_back(add_nested_key(program, column));
  return static_cast<int>(program.outputs.size()) - 1;
}

class KeyRewriter {
 public:
  KeyRewriter(const Plan& plan, const std::vector<Types>& types) : types_(types) {
    for (PlanNode node : plan.nodes) {
      const std::vector<int> written_inputs = node.inputs;
      for (int& input : node.inputs) input = moved_to_[input];
      if (std::holds_alternative<Sort>(node.operation)) {
        add_sort(std::move(node));
      } else if (std::holds_alternative<Join>(node.operation)) {
        add_join(std::move(node), written_inputs);
      } else if (std::holds_alternative<Aggregation>(node.operation)) {
        add_aggregation(std::move(node));
      } else {
        nodes.push_back(std::move(node));
      }
      moved_to_.push_back(static_cast<int>(nodes.size()) - 1);
    }
  }

  std::vector<PlanNode> nodes;

 private:
  int append(PlanNode node) {
    nodes.push_back(std::move(node));
    return static_cast<int>(nodes.size()) - 1;
  }

  [[nodiscard]] const Types& written_types() const { return types_[moved_to_.size()]; }

  void add_sort(PlanNode node) {
    const Types& types = written_types();
    Program keyed = passing_on(types);
    for (SortKey& key : std::get<Sort>(node.operation).keys) {
      if (is_nested(types[key.column])) key.column = add_key_column(keyed, key.column);
    }
    const bool has_keys = keyed.outputs.size() > types.size();
    if (has_keys) node.inputs = {append({std::move(keyed), node.inputs})};
    const int sorted = append(std::move(node));
    if (has_keys) append({passing_on(types), {sorted}});
  }

  void add_join(PlanNode node, const std::vector<int>& written_inputs) {
    Join& join = std::get<Join>(node.operation);
    const bool orders = join.comparison != Join::Comparison::equal;
    for (const int side : {0, 1}) {
      const Types& types = types_[written_inputs[side]];
      Program keyed = passing_on(types);
      for (int& key : (side == 0 ? join.left : join.right).keys) {
        if (orders ? is_nested(types[key]) : nests_floats(types[key])) {
          key = add_key_column(keyed, key);
        }
      }
      if (keyed.outputs.size() == types.size()) continue;
      node.inputs[side] = append({std::move(keyed), {node.inputs[side]}});
    }
    append(std::move(node));
  }

  // A group shows the key of its first row.
  void add_aggregation(PlanNode node) {
    auto& groups = std::get<Aggregation>(node.operation);
    Program& program = groups.program;
    std::vector<int> shown = passing_on(written_types()).outputs;
    for (int key = 0; key < groups.key_count; ++key) {
      const DataType type = program.output(key).type;
      if (!nests_floats(type)) continue;
      const int value = program.outputs[key];
      const auto argument = static_cast<int>(program.outputs.size());
      program.outputs.push_back(value);
      program.outputs[key] = add_nested_key(program, value);
      for (Aggregate& aggregate : groups.aggregates) {
        if (aggregate.argument == key) aggregate.argument = argument;
      }
      shown[key] = groups.key_count + static_cast<int>(groups.aggregates.size());
      groups.aggregates.push_back({Aggregate::Function::first, argument, type});
    }
    Program after = passing_on(result_types(groups));
    const int grouped = append(std::move(node));
    if (after.outputs.size() == shown.size()) return;
    after.outputs = shown;
    append({std::move(after), {grouped}});
  }

  const std::vector<Types>& types_;
  std::vector<int> moved_to_;  // For each written node so far.
};

}  // namespace

std::optional<Plan> with_nested_keys(const Plan& plan, const std::vector<Types>& types) {
  const auto has_nested = [](const Types& some) { return std::ranges::any_of(some, is_nested); };
  if (std::ranges::none_of(types, has_nested)) return std::nullopt;
  Plan result = plan;
  result.nodes = KeyRewriter(plan, types).nodes;
  return result;
}

}  // namespace headrace
