// What the driver knows of an address that someone else allocated.
#pragma once

#include <optional>

namespace headrace {

// The ordinal of the GPU whose memory holds the address, if there is one.
std::optional<int> gpu_holding(const void* address);

}  // namespace headrace
