// How full a heap is.
#pragma once

#include <vector>

#include "headrace/device/portable.hpp"

namespace headrace::heap {

struct Statistics {
  struct Type {
    u64 objects = 0;
    u64 blocks = 0;
    u32 capacity = 0;  // Of a block.
    u32 object_bytes = 0;
  };

  std::vector<Type> types;  // In the order in which the heap was given them.
  u64 bytes = 0;            // All that the heap took from its resource.
  u64 blocks = 0;
  u64 free_blocks = 0;
  u64 refusals = 0;  // Creations that gave null since the heap was made or last grew.

  [[nodiscard]] u64 objects() const {
    u64 total = 0;
    for (const Type& type : types) total += type.objects;
    return total;
  }

  // The share of the heap's bytes that objects fill.
  [[nodiscard]] f64 utilisation() const {
    u64 filled = 0;
    for (const Type& type : types) filled += type.objects * type.object_bytes;
    return static_cast<f64>(filled) / static_cast<f64>(bytes);
  }

  // Of the allocated blocks.
  [[nodiscard]] u64 slots() const {
    u64 total = 0;
    for (const Type& type : types) total += type.blocks * type.capacity;
    return total;
  }

  // The share of those that are empty.
  [[nodiscard]] f64 fragmentation() const {
    return slots() == 0 ? 0 : static_cast<f64>(slots() - objects()) / static_cast<f64>(slots());
  }
};

}  // namespace headrace::heap
