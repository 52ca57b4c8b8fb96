// Ordinary host memory for results.
#pragma once

#include <cstddef>

#include "headrace/memory/buffer.hpp"

namespace headrace {

// Undefined contents, aligned as Arrow recommends, and never null.
Buffer allocate_host(std::size_t bytes);

}  // namespace headrace
