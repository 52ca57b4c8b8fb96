// Makes a budget's limit hold for what a pool takes from the device, not just for what it hands
// out.
//
// Free bytes that share a page with a block in use are stranded: the pool can neither move them nor
// give them back. They are charged to the budget as they arise. So whatever the budget still
// grants, the pool can find in whole pages without passing the limit, and fragmentation makes a
// query wait or spill, like any other use of memory, instead of failing an allocation.
#pragma once

#include <memory>

#include "headrace/memory/budget.hpp"
#include "headrace/memory/resource.hpp"

namespace headrace {

// The resource to allocate from under that budget. The limit applies to its pool, if it has one,
// for as long as the result lives.
std::shared_ptr<MemoryResource> with_hard_limit(std::shared_ptr<MemoryResource> resource,
                                                const std::shared_ptr<Budget>& budget);

}  // namespace headrace
