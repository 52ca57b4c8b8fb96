#include "headrace/compute/join.hpp"

#include <utility>

namespace headrace {
namespace {

std::vector<DataType> types_at(const std::vector<int>& columns,
                               const std::vector<DataType>& types) {
  std::vector<DataType> chosen;
  for (const int column : columns) {
    expect(column >= 0 && std::cmp_less(column, types.size()), "a join names its inputs' columns");
    chosen.push_back(types[column]);
  }
  return chosen;
}

}  // namespace

std::optional<std::size_t> forced_build_side(const Join& join) {
  if (join.second_comparison) return join.left.keys[0] == join.left.keys[1] ? 0 : 1;
  if (join.order == Join::Order::none) return std::nullopt;
  return join.order == Join::Order::left ? 1 : 0;
}

std::vector<DataType> checked_types(const Join& join, const std::vector<DataType>& left,
                                    const std::vector<DataType>& right) {
  expect(types_at(join.left.keys, left) == types_at(join.right.keys, right),
         "a join's keys are alike on both sides");
  expect(join.comparison == Join::Comparison::equal ||
             (join.kind == Join::Kind::inner &&
              join.left.keys.size() == (join.second_comparison ? 2 : 1) && !join.nulls_equal &&
              join.order == Join::Order::none),
         "an inequality join is an unordered inner join on one key, or two for a band");
  expect(!join.second_comparison ||
             (join.comparison != Join::Comparison::equal &&
              join.second_comparison != Join::Comparison::equal &&
              (join.left.keys[0] == join.left.keys[1] || join.right.keys[0] == join.right.keys[1])),
         "a band join bounds one column by two inequalities");
  expect(join.right.outputs.empty() ||
             (join.kind != Join::Kind::semi && join.kind != Join::Kind::anti),
         "a semi or anti join has only left columns");
  std::vector<DataType> types = types_at(join.left.outputs, left);
  for (DataType& type : types_at(join.right.outputs, right)) types.push_back(std::move(type));
  return types;
}

}  // namespace headrace
