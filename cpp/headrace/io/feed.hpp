// The feed: the time that it takes to read a query's column chunks and copy them to the device,
// doing nothing else. It is the yardstick of the scan.
#pragma once

#include <string>
#include <vector>

#include "headrace/flow/context.hpp"

namespace headrace {

struct FeedResult {
  u64 bytes;
  double seconds;
};

// Blocks, and joins `context`. The footers are read before the clock starts.
FeedResult feed_parquet(Context& context, const std::vector<std::string>& paths,
                        const std::vector<std::string>& columns);

}  // namespace headrace
