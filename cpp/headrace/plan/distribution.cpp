#include "headrace/plan/distribution.hpp"

namespace headrace {
namespace {

bool keeps_rows_in_place(const Operation& operation) {
  const auto* program = std::get_if<Program>(&operation);
  return (program != nullptr && !program->filters()) ||
         std::holds_alternative<RowIndex>(operation) ||
         std::holds_alternative<Running>(operation) || std::holds_alternative<Shift>(operation);
}

}  // namespace

bool works_rank_by_rank(const Operation& operation) {
  return std::holds_alternative<FrameScan>(operation) ||
         std::holds_alternative<ParquetScanRequest>(operation) ||
         std::holds_alternative<Program>(operation) || std::holds_alternative<Repeat>(operation);
}

bool needs_other_ranks(const Plan& plan, std::size_t node, bool is_ordered) {
  const PlanNode& own = plan.nodes[node];
  if (std::holds_alternative<Concat>(own.operation)) return is_ordered && own.inputs.size() > 1;
  return !works_rank_by_rank(own.operation);
}

const Operation* whole_scan_below(const Plan& plan, std::size_t node) {
  while (keeps_rows_in_place(plan.nodes[node].operation)) node = plan.nodes[node].inputs.front();
  const Operation& source = plan.nodes[node].operation;
  const auto* scan = std::get_if<ParquetScanRequest>(&source);
  const bool skips_none = scan != nullptr &&
                          scan->condition.test == PruningCondition::Test::all_of &&
                          scan->condition.children.empty();
  return skips_none || std::holds_alternative<FrameScan>(source) ? &source : nullptr;
}

}  // namespace headrace
