// The actor that sorts its whole input, stably. With a limit it is a top-k, whose memory does not
// grow with the input.
#pragma once

#include <optional>
#include <vector>

#include "headrace/compute/sort_key.hpp"
#include "headrace/flow/channel.hpp"

namespace headrace {

Task<> sort(Context& context, const std::vector<SortKey>& keys, std::optional<i64> limit,
            Channel& input, Channel& output);

}  // namespace headrace
