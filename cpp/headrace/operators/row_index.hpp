// The actor that appends a UInt64 column, which counts its ordered input's rows from 0.
#pragma once

#include "headrace/flow/channel.hpp"

namespace headrace {

Task<> row_index(Context& context, Channel& input, Channel& output);

}  // namespace headrace
