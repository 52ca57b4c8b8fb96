// The time that it takes to copy in-memory frames to the device, doing nothing else. It is the
// yardstick of a query over them.
#pragma once

#include <vector>

#include "headrace/column/arrow_import.hpp"
#include "headrace/io/feed.hpp"

namespace headrace {

// Blocks, and joins `context`.
FeedResult feed_frames(Context& context, const std::vector<HostFrame>& frames);

}  // namespace headrace
