#include "headrace/plan/sizes.hpp"

#include <algorithm>
#include <utility>

#include "headrace/io/parquet/row_estimate.hpp"
#include "headrace/io/text/source.hpp"
#include "headrace/operators/tuning.hpp"
#include "headrace/plan/rewrite.hpp"

namespace headrace {
namespace {

constexpr double filtered_share = 0.25;
constexpr double grouped_share = 0.25;
// Tables whose sizes are within this factor cost about the same to read.
constexpr double similar_sources = 2;
constexpr double most_rows = 1e18;

SizeEstimate after(const Program& program, SizeEstimate input) {
  return {input.source, input.share * (program.filters() ? filtered_share : 1)};
}

SizeEstimate limited(SizeEstimate input, i64 limit) {
  const auto most = static_cast<double>(limit);
  return most < input.rows() ? SizeEstimate{most} : input;
}

// As if each row of the larger table had one match in the smaller.
SizeEstimate joined(const Join& join, SizeEstimate left, SizeEstimate right) {
  const double source = std::max(left.source, right.source);
  if (join.left.keys.empty() || join.comparison != Join::Comparison::equal) {
    return {std::min(left.source * right.source, most_rows), left.share * right.share};
  }
  switch (join.kind) {
    case Join::Kind::inner: return {source, left.share * right.share};
    case Join::Kind::left: return {source, left.share};
    case Join::Kind::right: return {source, right.share};
    case Join::Kind::semi: return {left.source, left.share * right.share};
    case Join::Kind::anti: return left;
    default: return {source, std::max(left.share, right.share)};
  }
}

SizeEstimate size_of(const PlanNode& node, const std::vector<SizeEstimate>& earlier,
                     const std::vector<HostFrame>& frames) {
  const auto input = [&](std::size_t i = 0) { return earlier[node.inputs[i]]; };
  const auto all_inputs = [&] {
    double source = 0;
    double rows = 0;
    for (const int each : node.inputs) {
      source += earlier[each].source;
      rows += earlier[each].rows();
    }
    return SizeEstimate{std::min(source, most_rows), source > 0 ? rows / source : 1};
  };
  return std::visit(
      Overloaded{
          [&](const FrameScan& scan) {
            const bool is_given = !scan.stream && !scan.types.empty() && scan.frame >= 0 &&
                                  std::cmp_less(scan.frame, frames.size());
            return SizeEstimate{
                static_cast<double>(is_given ? frames[scan.frame].rows() : scan.rows)};
          },
          [](const ParquetScanRequest& scan) {
            return SizeEstimate{std::min(parquet::estimate_rows(scan), most_rows)};
          },
          [](const TextScanRequest& scan) {
            return SizeEstimate{std::min(text::estimate_rows(scan), most_rows)};
          },
          [&](const Program& program) { return after(program, input()); },
          [&](const Aggregation& groups) {
            if (groups.key_count == 0) return SizeEstimate{1};
            const SizeEstimate rows = after(groups.program, input());
            return SizeEstimate{rows.source, rows.share * grouped_share};
          },
          [&](const Sort& sort) { return sort.limit ? limited(input(), *sort.limit) : input(); },
          [&](const RowSlice& slice) { return limited(input(), slice.length); },
          [&](const Join& join) { return joined(join, input(0), input(1)); },
          [&](const auto&) { return all_inputs(); }},
      node.operation);
}

}  // namespace

std::vector<SizeEstimate> estimate_sizes(const Plan& plan, const std::vector<HostFrame>& frames) {
  const auto is_join = [](const PlanNode& node) {
    return std::holds_alternative<Join>(node.operation);
  };
  if (std::ranges::none_of(plan.nodes, is_join))
    return std::vector<SizeEstimate>(plan.nodes.size());
  std::vector<SizeEstimate> sizes;
  sizes.reserve(plan.nodes.size());
  for (const PlanNode& node : plan.nodes) sizes.push_back(size_of(node, sizes, frames));
  return sizes;
}

// The input from the smaller tables is the cheaper to learn about. It is worth indexing without a
// look at the other if it is tiny, or if so little is left of it that its filters will reject much.
std::array<i64, 2> head_starts(const Join& join, SizeEstimate left, SizeEstimate right) {
  const bool are_similar =
      std::max(left.source, right.source) <= similar_sources * std::min(left.source, right.source);
  const bool left_is_smaller =
      are_similar ? left.rows() < right.rows() : left.source < right.source;
  const std::size_t first = forced_build_side(join).value_or(left_is_smaller ? 0 : 1);
  if (first == 1) std::swap(left, right);
  std::array<i64, 2> rows{};
  rows.at(first) = std::max({static_cast<i64>(left.source) / tuning::selective_divisor,
                             static_cast<i64>(right.source) / tuning::tiny_side_divisor,
                             tuning::tiny_side_rows});
  return rows;
}

}  // namespace headrace
