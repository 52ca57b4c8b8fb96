// The actor that passes on a range of its input's rows, and then stops its input.
#pragma once

#include "headrace/flow/channel.hpp"
#include "headrace/io/scan_request.hpp"

namespace headrace {

Task<> slice(Context& context, RowSlice range, Channel& input, Channel& output);

}  // namespace headrace
