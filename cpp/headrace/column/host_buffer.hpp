// Ordinary host memory for results. Large blocks are kept for later results once they are dropped,
// but the operating system may take their pages at any time.
#pragma once

#include <cstddef>

#include "headrace/memory/buffer.hpp"

namespace headrace {

// Undefined contents, aligned as Arrow recommends, and never null.
Buffer allocate_host(std::size_t bytes);

}  // namespace headrace
