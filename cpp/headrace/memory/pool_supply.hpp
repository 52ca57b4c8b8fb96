// Where a pool's memory comes from. A supply puts memory among the pool's idle blocks, and takes
// idle memory away again. The pool's lock guards it.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>

#include "headrace/memory/free_blocks.hpp"
#include "headrace/memory/resource.hpp"

namespace headrace {

struct Growth {
  std::size_t bytes;  // Of the one idle block that there must be afterwards.
  std::size_t wanted_size;
  std::size_t largest_size;
  bool is_last_resort;
};

class PoolSupply {
 public:
  virtual ~PoolSupply() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  // It may let go of the lock meanwhile.
  virtual bool grow(const Growth& growth, std::unique_lock<std::mutex>& lock) = 0;
  virtual void shrink_to(std::size_t size) noexcept = 0;

  // Why upstream last refused, unless the device was full.
  [[nodiscard]] virtual std::string limit_reached() const { return {}; }

  // 0 if it has no pages.
  [[nodiscard]] virtual std::size_t page_bytes() const { return 0; }
  virtual void note_taken(Block /*block*/) {}
  virtual void note_freed(Block /*block*/) {}
  // The free bytes that share a page with a taken block, and so cannot be moved or given back.
  [[nodiscard]] virtual std::size_t stranded_bytes() const { return 0; }
};

// Whole allocations of another resource. Only an empty one can go back.
std::unique_ptr<PoolSupply> slab_supply(FreeBlocks& idle, Device& device,
                                        std::shared_ptr<MemoryResource> upstream);

// Pages of one address range. Idle pages move to wherever a block needs them, so a block is found
// however scattered the free memory is.
std::unique_ptr<PoolSupply> page_supply(FreeBlocks& idle, Device& device, std::size_t page_bytes,
                                        std::size_t largest_size);

}  // namespace headrace
