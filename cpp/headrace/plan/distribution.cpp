#include "headrace/plan/distribution.hpp"

#include <algorithm>
#include <utility>

namespace headrace {
namespace {

// How many of the first keys of the sort below a collapse are keys of its runs. 0 for other nodes.
std::size_t sorted_run_keys(const Plan& plan, const PlanNode& node) {
  const auto* collapse = std::get_if<Collapse>(&node.operation);
  if (collapse == nullptr) return 0;
  const auto* sort = std::get_if<Sort>(&plan.nodes[node.inputs.front()].operation);
  if (sort == nullptr) return 0;
  const auto is_other = [&](const SortKey& key) { return key.column >= collapse->key_count; };
  return std::ranges::find_if(sort->keys, is_other) - sort->keys.begin();
}

bool keeps_rows_in_place(const Operation& operation) {
  const auto* program = std::get_if<Program>(&operation);
  return (program != nullptr && !program->filters()) ||
         std::holds_alternative<RowIndex>(operation) ||
         std::holds_alternative<Running>(operation) || std::holds_alternative<Shift>(operation);
}

// A partition stays on one rank, so that its files do not depend on where the ranks' shares end.
bool is_partitioned_by(const Plan& plan, const PlanNode& reader, std::size_t sort) {
  const auto* sink = std::get_if<FileSinkRequest>(&reader.operation);
  if (sink == nullptr || sink->key_count == 0) return false;
  std::size_t node = reader.inputs.front();
  while (keeps_rows_in_place(plan.nodes[node].operation)) node = plan.nodes[node].inputs.front();
  return node == sort;
}

}  // namespace

bool works_rank_by_rank(const Operation& operation) {
  if (const auto* sink = std::get_if<FileSinkRequest>(&operation)) return !sink->on_first_rank;
  return std::holds_alternative<FrameScan>(operation) ||
         std::holds_alternative<ParquetScanRequest>(operation) ||
         std::holds_alternative<TextScanRequest>(operation) ||
         std::holds_alternative<Program>(operation) || std::holds_alternative<Repeat>(operation);
}

bool needs_other_ranks(const Plan& plan, std::size_t node, bool is_ordered) {
  const PlanNode& own = plan.nodes[node];
  if (std::holds_alternative<Concat>(own.operation)) return is_ordered && own.inputs.size() > 1;
  return !works_rank_by_rank(own.operation) && sorted_run_keys(plan, own) == 0;
}

std::optional<std::size_t> run_keys_of_sort(const Plan& plan, std::size_t node) {
  std::optional<std::size_t> fewest;
  for (const PlanNode& reader : plan.nodes) {
    if (is_partitioned_by(plan, reader, node)) {
      return std::get<Sort>(plan.nodes[node].operation).keys.size();
    }
    const std::size_t keys = sorted_run_keys(plan, reader);
    if (keys > 0 && std::cmp_equal(reader.inputs.front(), node)) {
      fewest = std::min(keys, fewest.value_or(keys));
    }
  }
  return fewest;
}

const Operation* whole_scan_below(const Plan& plan, std::size_t node) {
  while (keeps_rows_in_place(plan.nodes[node].operation)) node = plan.nodes[node].inputs.front();
  const Operation& source = plan.nodes[node].operation;
  const auto* scan = std::get_if<ParquetScanRequest>(&source);
  const bool skips_none = scan != nullptr &&
                          scan->condition.test == PruningCondition::Test::all_of &&
                          scan->condition.children.empty();
  const auto* frame = std::get_if<FrameScan>(&source);
  return skips_none || (frame != nullptr && !frame->stream) ? &source : nullptr;
}

}  // namespace headrace
