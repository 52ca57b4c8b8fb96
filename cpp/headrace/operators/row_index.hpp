// The actor that appends a UInt64 column, which counts its ordered input's rows.
#pragma once

#include "headrace/flow/channel.hpp"

namespace headrace {

Task<> row_index(Context& context, Channel& input, Channel& output, u64 first = 0);

}  // namespace headrace
