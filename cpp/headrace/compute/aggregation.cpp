#include "headrace/compute/aggregation.hpp"

#include <algorithm>
#include <utility>

namespace headrace {

namespace {

using Function = Aggregate::Function;

bool suits(const Aggregate& aggregate, const DataType& argument) {
  const bool is_same_storage = storage_of(argument) == storage_of(aggregate.type);
  switch (aggregate.function) {
    case Function::count: return true;
    case Function::sum: return !holds_views(argument);
    case Function::precise_sum: return is_same_storage && argument.id == TypeId::int128;
    case Function::product: return is_same_storage && width_of(argument) == sizeof(u64);
    case Function::bit_or:
    case Function::bit_xor: return is_same_storage && width_of(argument) <= sizeof(u64);
    default: return is_same_storage;
  }
}

bool picks_by_position(const Aggregate& aggregate) {
  return aggregate.function == Function::first || aggregate.function == Function::last ||
         aggregate.function == Function::first_valid || aggregate.function == Function::last_valid;
}

}  // namespace

std::vector<DataType> result_types(const Aggregation& aggregation) {
  std::vector<DataType> types = aggregation.program.output_types();
  types.resize(aggregation.key_count);
  for (const Aggregate& aggregate : aggregation.aggregates) types.push_back(aggregate.type);
  return types;
}

void validate(const Aggregation& aggregation, const std::vector<DataType>& input) {
  validate(aggregation.program, input);
  const std::vector<DataType> outputs = aggregation.program.output_types();
  expect(aggregation.key_count >= 0 && std::cmp_less_equal(aggregation.key_count, outputs.size()),
         "keys are outputs of the program");
  for (const Aggregate& aggregate : aggregation.aggregates) {
    if (aggregate.function == Function::len) continue;
    expect(aggregate.argument >= 0 && std::cmp_less(aggregate.argument, outputs.size()),
           "an aggregate's argument is an output of the program");
    expect(suits(aggregate, outputs[aggregate.argument]), "an aggregate's type suits its argument");
  }
}

bool depends_on_order(const Aggregation& aggregation) {
  return aggregation.maintain_order ||
         std::ranges::any_of(aggregation.aggregates, picks_by_position);
}

}  // namespace headrace
