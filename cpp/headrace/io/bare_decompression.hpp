// The time that the device takes to decompress a query's pages when it has them all at once and
// does nothing else. Beside the feed, it is the yardstick for codecs that are slow to decode.
#pragma once

#include <string>
#include <vector>

#include "headrace/flow/context.hpp"

namespace headrace {

struct FileColumns {
  std::string path;
  std::vector<std::string> columns;
};

struct DecompressionResult {
  u64 output_bytes = 0;
  double seconds = 0;
};

// Blocks, and joins `context`. It takes one call per codec, unless the pages would fill more than a
// quarter of the memory limit. Reading, copying and allocating are not timed.
DecompressionResult time_bare_decompression(Context& context,
                                            const std::vector<FileColumns>& files);

}  // namespace headrace
