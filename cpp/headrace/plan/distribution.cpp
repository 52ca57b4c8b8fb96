#include "headrace/plan/distribution.hpp"

namespace headrace {

bool works_rank_by_rank(const Operation& operation) {
  return std::holds_alternative<FrameScan>(operation) ||
         std::holds_alternative<ParquetScanRequest>(operation) ||
         std::holds_alternative<Program>(operation);
}

bool needs_other_ranks(const Plan& plan, std::size_t node, bool is_ordered) {
  const PlanNode& own = plan.nodes[node];
  if (std::holds_alternative<Concat>(own.operation)) return is_ordered && own.inputs.size() > 1;
  return !works_rank_by_rank(own.operation);
}

}  // namespace headrace
