// The actor that sets ordered inputs side by side. It holds about one chunk of each.
#pragma once

#include <optional>
#include <vector>

#include "headrace/compute/program.hpp"
#include "headrace/flow/channel.hpp"

namespace headrace {

struct TypedInput {
  Channel* channel;
  std::vector<DataType> types;
  bool repeats = false;  // It has one row, which repeats whatever the others' height is.
};

// With `broadcasts`, an input of one row repeats to the others' height. Any other input that ends
// early fails the query with `if_heights_differ` or, without that, goes on as nulls.
Task<> horizontal_concat(Context& context, std::vector<TypedInput> inputs, bool broadcasts,
                         const std::optional<Failure>& if_heights_differ, Channel& output);

}  // namespace headrace
