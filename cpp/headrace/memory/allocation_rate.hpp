// Measures how fast a resource allocates and frees.
#pragma once

#include <cstddef>
#include <span>

#include "headrace/memory/resource.hpp"

namespace headrace {

// Pairs of an allocation and a free per second, on one stream of the resource's home device. It
// holds `held` blocks and replaces them at random, with `sizes` in turn. A first round is not
// timed.
double measure_allocation_rate(MemoryResource& resource, std::span<const std::size_t> sizes,
                               std::size_t held, double seconds);

}  // namespace headrace
