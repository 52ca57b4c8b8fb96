// The allocator: equal blocks, each of which is free or holds up to 64 objects of one type.
//
// A block's slot word alone decides who owns what. A thread owns the slots whose bits it turned on,
// and owns the whole block if it turned the word from zero to all ones, or took the block from the
// free bitmap. Only the owner of a whole block changes its type. The other bitmaps merely point
// searches to likely blocks. docs/heap.md has the argument.
#pragma once

#include "headrace/heap/core/bitmap.hpp"
#include "headrace/heap/core/peers.hpp"
#include "headrace/heap/core/tuning.hpp"

namespace headrace::heap {

// A type as the allocator knows it.
struct Kind {
  u32 type;      // From 1. A free block's is 0.
  u32 capacity;  // Objects in a block.

  static HR_HOST_DEVICE Kind of(u16 tag) { return {tag & 0xffU, u32{tag} >> 8}; }
  [[nodiscard]] HR_HOST_DEVICE u16 tag() const { return static_cast<u16>(type | (capacity << 8)); }
  [[nodiscard]] HR_HOST_DEVICE u64 all_slots() const { return detail::low_bits(capacity); }
  [[nodiscard]] HR_HOST_DEVICE u64 room_in(u64 taken) const { return ~taken & all_slots(); }
};

namespace detail {

inline constexpr u32 most_types = 31;

struct Grant {
  u32 block;
  u64 slots;  // None if the heap is full.
};

struct Blocks {
  u64* slots;    // A word for each block. A free block's is all ones, so nobody finds room in it.
  u16* tags;     // Each block's Kind.
  u64* bitmaps;  // Of the free blocks, and then of each type's allocated and partly filled ones.
  u32 count;
  u32 bitmap_words;

  [[nodiscard]] HR_HOST_DEVICE Bitmap bitmap(u32 index) const {
    return {bitmaps + (index * bitmap_words), count};
  }
  [[nodiscard]] HR_HOST_DEVICE Bitmap free() const { return bitmap(0); }
  [[nodiscard]] HR_HOST_DEVICE Bitmap allocated(u32 type) const { return bitmap((2 * type) - 1); }
  [[nodiscard]] HR_HOST_DEVICE Bitmap partial(u32 type) const { return bitmap(2 * type); }

  [[nodiscard]] HR_DEVICE Kind kind_of(u32 block) const {
    let_others_run();
    return Kind::of(atomic_load(tags + block));
  }

  // Between one and `wanted` slots of one block, close to block `near` if there is room there.
  // Of a block that it has to open, it takes `if_new` slots instead.
  HR_DEVICE Grant reserve(Kind kind, u32 wanted, u32 if_new, u32 near) const {
    constexpr u32 searches = tuning::packing_searches;
    const u32 reach =
        2 * if_new >= kind.capacity ? tuning::large_request_levels : Bitmap::most_levels;
    // The likeliest block's word is fetched while the bitmap's is.
    const u64 near_slots = read_relaxed(slots + near);
    bool is_crowded = false;  // The free blocks have run out, so every search must be thorough.
    u32 turn = 0;
    for (u32 race = 0; race < tuning::races_per_request; ++race, turn = fresh_seed()) {
      const bool repairs = (race + 1) % tuning::races_per_repair == 0;
      if (race >= searches && !is_crowded) {
        const u32 block = free().find(near, turn, Bitmap::most_levels, repairs);
        if (block < count && open(block, kind, low_bits(if_new))) {
          return {block, low_bits(if_new) & kind.all_slots()};
        }
        is_crowded = block == Bitmap::none;
        continue;
      }
      const u32 block =
          partial(kind.type).find(near, turn, is_crowded ? Bitmap::most_levels : reach, repairs);
      if (block < count) {
        const u64 seen = race == 0 && block == near ? near_slots : read_relaxed(slots + block);
        const u64 taken = take(block, seen, kind, wanted);
        if (taken != 0) return {block, taken};
        if (repairs) restate_room(block, kind, false);
      } else if (block == Bitmap::none && !is_crowded) {
        race = searches - 1;
      } else if (block == Bitmap::none) {
        if (free().find(near, turn, Bitmap::most_levels, repairs) == Bitmap::none) break;
        is_crowded = false;
      }
    }
    return {0, 0};
  }

  // Makes a free block one of `kind`, in which the caller owns `taken`. Fails if it is not free.
  HR_DEVICE bool open(u32 block, Kind kind, u64 taken) const {
    if (!free().claim(block)) return false;
    let_others_run();
    atomic_store(tags + block, kind.tag());
    allocated(kind.type).assign(block, true);
    and_release(slots + block, taken & kind.all_slots());
    if (kind.room_in(taken) != 0) restate_room(block, kind, true);
    return true;
  }

  // Gives back slots that the caller owns in a block of `kind`.
  HR_DEVICE void release(u32 block, Kind kind, u64 given) const {
    const u64 old = and_release(slots + block, ~given);
    const bool makes_room = kind.room_in(old) == 0 && (given & kind.all_slots()) != 0;
    if (old == given && close(block)) return;
    if (makes_room) restate_room(block, kind, true);
  }

 private:
  HR_DEVICE u64 take(u32 block, u64 old, Kind kind, u32 wanted) const {
    for (u32 race = 0; race < tuning::races_per_block && kind.room_in(old) != 0; ++race) {
      const u64 asked = first_ones(kind.room_in(old), wanted);
      old = or_acquire(slots + block, asked);
      const u64 taken = asked & ~old;
      if (taken == 0) continue;
      // The block may have changed type since the search. Now that it is not empty, it cannot.
      const Kind actual = kind_of(block);
      if (actual.room_in(old) != 0 && actual.room_in(old | taken) == 0) {
        restate_room(block, actual, false);
      }
      if (actual.type == kind.type) return taken;
      release(block, actual, taken);
      break;
    }
    return 0;
  }

  // Frees an empty block, unless someone has just taken a slot of it.
  HR_DEVICE bool close(u32 block) const {
    if (swap_if_acquire(slots + block, 0, all_ones) != 0) return false;
    const Kind kind = kind_of(block);
    let_others_run();
    atomic_store(tags + block, u16{0});
    restate_room(block, kind, false);
    allocated(kind.type).assign(block, false);
    free().offer(block);
    return true;
  }

  HR_DEVICE void restate_room(u32 block, Kind kind, bool expected) const {
    partial(kind.type).restate(block, expected, [&] {
      return kind.room_in(read_acquire(slots + block)) != 0 && kind_of(block).type == kind.type;
    });
  }
};

}  // namespace detail
}  // namespace headrace::heap
