#include "headrace/compute/aggregation.hpp"

#include <algorithm>
#include <utility>

namespace headrace {

using Function = Aggregate::Function;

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
    if (aggregate.function == Function::count) continue;
    const DataType& argument = outputs[aggregate.argument];
    expect(aggregate.function == Function::sum ? !holds_views(argument)
                                               : storage_of(argument) == storage_of(aggregate.type),
           "an aggregate's type suits its argument");
  }
}

bool depends_on_order(const Aggregation& aggregation) {
  return aggregation.maintain_order ||
         std::ranges::any_of(aggregation.aggregates, [](const Aggregate& aggregate) {
           return aggregate.function == Function::first || aggregate.function == Function::last;
         });
}

}  // namespace headrace
