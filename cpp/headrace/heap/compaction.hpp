// The kernels of compaction. Of each type, the emptiest blocks leave and their objects fill the
// holes of those that stay, so no more objects move than must.
#pragma once

#include <span>

#include "headrace/heap/field_table.hpp"
#include "headrace/heap/upkeep.hpp"

namespace headrace::heap::detail {

struct TypePlan {
  // Blocks with fewer objects than `fill` leave, and so do `quota` of those with just that many.
  u32 fill;
  u32 quota;
  u32 holes_begin;  // The type's part of `Moves::holes`.
  // Counters.
  u32 at_fill;
  u32 holes;
  u32 movers;
};

struct Departures {
  u32 fill = 0;
  u32 quota = 0;
  u32 blocks = 0;
  u32 holes = 0;  // In the blocks that stay.
};

// `blocks[n]` blocks hold n objects each.
inline Departures choose_departures(std::span<const u32> blocks, u32 capacity) {
  u32 allocated = 0;
  u32 objects = 0;
  for (u32 fill = 1; fill <= capacity; ++fill) {
    allocated += blocks[fill];
    objects += fill * blocks[fill];
  }
  Departures chosen{.blocks = allocated - divide_up(objects, capacity)};
  for (u32 fill = 1, left = chosen.blocks; fill <= capacity; ++fill) {
    const u32 leaving = lesser(left, blocks[fill]);
    if (leaving > 0) {
      chosen.fill = fill;
      chosen.quota = leaving;
    }
    left -= leaving;
    chosen.holes += (blocks[fill] - leaving) * (capacity - fill);
  }
  return chosen;
}

struct Moves {
  static constexpr u32 stays = ~0U;

  RawView heap;
  TypePlan* plans;  // By type.
  FieldTable fields;
  Handle* holes;
  u32* first_hole;  // For each block that leaves: its objects go, in order, to the holes from here.

  // Where an object is once all have moved.
  [[nodiscard]] HR_DEVICE Handle forward(Handle object) const {
    const u32 block = heap.block_of(object);
    if (object == null_handle || block >= heap.blocks.count || first_hole[block] == stays) {
      return object;
    }
    // A reference to an object that is gone stays as it is.
    const u64 live = heap.blocks.slots[block];
    const u32 slot = heap.slot_of(object);
    if ((live & bit(slot)) == 0) return object;
    return holes[first_hole[block] + ones_in(live & low_bits(slot))];
  }
};

// A thread decides whether a block leaves, and lists its holes if it does not.
struct PlanMoves : Moves {
  HR_DEVICE void operator()(i64 index) const {
    const auto block = static_cast<u32>(index);
    const Kind kind = Kind::of(heap.blocks.tags[block]);
    const u64 live = heap.blocks.slots[block];
    TypePlan& plan = plans[kind.type];
    first_hole[block] = stays;
    if (plan.quota == 0 || kind.room_in(live) == 0) return;
    const u32 fill = ones_in(live);
    if (fill < plan.fill || (fill == plan.fill && atomic_add(&plan.at_fill, 1U) < plan.quota)) {
      first_hole[block] = plan.holes_begin + atomic_add(&plan.movers, fill);
      return;
    }
    u32 hole = plan.holes_begin + atomic_add(&plan.holes, kind.capacity - fill);
    for (u64 room = kind.room_in(live); room != 0; room &= room - 1) {
      holes[hole++] = heap.handle(kind.type, block, first_one(room));
    }
  }
};

// In these two, a thread takes a slot.
struct MoveObjects : Moves {
  HR_DEVICE void operator()(i64 index) const {
    const auto block = static_cast<u32>(index / word_bits);
    const auto slot = static_cast<u32>(index % word_bits);
    if (first_hole[block] == stays || (heap.blocks.slots[block] & bit(slot)) == 0) return;
    const Kind kind = Kind::of(heap.blocks.tags[block]);
    const Handle from = heap.handle(kind.type, block, slot);
    const Handle to = forward(from);
    fields.copy(heap, to, from, kind);
    atomic_or(heap.blocks.slots + heap.block_of(to), bit(heap.slot_of(to)));
  }
};

struct ForwardFields : Moves {
  HR_DEVICE void operator()(i64 index) const {
    const auto block = static_cast<u32>(index / word_bits);
    if (first_hole[block] != stays) return;
    fields.rewrite(heap, block, static_cast<u32>(index % word_bits),
                   [this](Handle object) { return forward(object); });
  }
};

struct FreeLeavers : Moves {
  HR_DEVICE void operator()(i64 block) const {
    if (first_hole[block] == stays) return;
    heap.blocks.slots[block] = all_ones;
    heap.blocks.tags[block] = 0;
  }
};

}  // namespace headrace::heap::detail
