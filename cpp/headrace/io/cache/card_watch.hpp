// Gives a cache's memory back to the driver when the card fills up. Another process cannot ask for
// it, so a thread looks at the card's free memory a few times a second.
#pragma once

#include <memory>

#include "headrace/io/cache/column_cache.hpp"
#include "headrace/memory/pool.hpp"

namespace headrace {

// The cache allocates from the pool. The thread ends soon after the cache has gone.
void watch_card(Device& device, std::weak_ptr<ColumnCache> cache,
                std::shared_ptr<PoolMemoryResource> pool);

}  // namespace headrace
