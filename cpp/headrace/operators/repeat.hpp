// Repeats rows, in chunks of bounded size however large a count is. An explode is made of this.
#pragma once

#include "headrace/flow/channel.hpp"

namespace headrace {

// The columns are those of the plan's `Repeat`.
Task<> repeat_rows(Context& context, Channel& input, Channel& output);

// Throws unless the input's types suit it.
std::vector<DataType> repeated_types(std::vector<DataType> types);

}  // namespace headrace
