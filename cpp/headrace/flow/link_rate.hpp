// The yardstick for a feed: what the link carries with nothing else to do.
#pragma once

#include "headrace/device/device.hpp"

namespace headrace {

// Bytes per second from pinned memory to the device, as the best of a few copies. Blocks.
double measure_link_rate(Device& device);

}  // namespace headrace
