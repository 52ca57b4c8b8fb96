// A heap as a kernel sees it, for types that are described at run time. Like the rest of this
// folder it includes no standard header, so generated kernels can use it.
#pragma once

#include "headrace/device/kernel_entry.hpp"
#include "headrace/heap/core/blocks.hpp"
#include "headrace/heap/core/peers.hpp"

namespace headrace::heap {

// An object's block, slot and type, from the high bits down. The type has as few bits as it needs.
using Handle = u32;
inline constexpr Handle null_handle = 0;

// Where a field would lie in an ordinary struct. In a block, each field is an array.
struct Field {
  u32 offset;
  u32 size;

  [[nodiscard]] HR_HOST_DEVICE u32 position(u32 capacity, u32 slot) const {
    return (offset * capacity) + (size * slot);
  }
};

namespace detail {

// Slots of one type that a warp of a pass owns and has yet to use, in shared memory. A warp
// that opens a block keeps all of it, and then needs no atomic on the heap until that is full.
struct Stash {
  u64 slots;
  u32 block;
  u32 in_use;  // Lanes that have diverged can come at once.
};

// The first slots that a pass's block of threads frees. They go back to the heap when it ends, a
// thread for each entry, so that a warp's worth of releases shares each fence.
struct Freed {
  Stash entries[tuning::freed_entries];
  u32 count;

  [[nodiscard]] HR_DEVICE bool add(u32 block, u64 slots) {
    const u32 index = atomic_add(&count, 1U);
    if (index >= tuning::freed_entries) {
      atomic_add(&count, ~0U);  // So that it cannot wrap.
      return false;
    }
    entries[index] = {slots, block, 0};
    return true;
  }
};

}  // namespace detail

// Kernels take it by value. It is good until its heap grows.
struct RawView {
  static constexpr u32 anywhere = ~0U;

  detail::Blocks blocks;
  u8* data;
  u64* refusals;
  u32 block_bytes;
  u32 type_bits;
  u32 near = anywhere;               // The block around which new objects should go.
  detail::Stash* stashes = nullptr;  // This warp's, by type from 1.
  detail::Freed* freed = nullptr;

  [[nodiscard]] HR_HOST_DEVICE Handle handle(u32 type, u32 block, u32 slot) const {
    return (((block << detail::word_shift) | slot) << type_bits) | type;
  }
  [[nodiscard]] HR_HOST_DEVICE u32 type_of(Handle object) const {
    return object & ((1U << type_bits) - 1);
  }
  [[nodiscard]] HR_HOST_DEVICE u32 slot_of(Handle object) const {
    return (object >> type_bits) % detail::word_bits;
  }
  [[nodiscard]] HR_HOST_DEVICE u32 block_of(Handle object) const {
    return object >> (type_bits + detail::word_shift);
  }
  [[nodiscard]] HR_HOST_DEVICE u8* block_data(u32 block) const {
    return data + (u64{block} * block_bytes);
  }

  template <class T>
  [[nodiscard]] HR_HOST_DEVICE T* at(Handle object, Kind kind, Field field) const {
    return reinterpret_cast<T*>(block_data(block_of(object)) +
                                field.position(kind.capacity, slot_of(object)));
  }

  // An object whose fields are undefined, or the null handle if the heap is full. The first of the
  // lanes that are here together reserves for them all.
  [[nodiscard]] HR_DEVICE Handle create(Kind kind) const {
    detail::Peers peers(blocks.partial(kind.type).level(0));
    const u32 rank = peers.rank();
    Handle object = null_handle;
    for (u32 served = 0; served < peers.count();) {
      detail::Grant grant{};
      if (rank == 0) grant = obtain(kind, peers.count() - served);
      const u64 slots = peers.from_first(grant.slots);
      if (slots == 0) {
        if (rank == 0) atomic_add(refusals, u64{peers.count() - served});
        break;
      }
      const auto block = static_cast<u32>(peers.from_first(grant.block));
      if (rank - served < detail::ones_in(slots)) {
        object = handle(kind.type, block, detail::nth_one(slots, rank - served));
      }
      served += detail::ones_in(slots);
    }
    return object;
  }

  // Once the block's threads have all stopped creating and destroying.
  HR_DEVICE void give_back(const detail::Stash& stash) const {
    if (stash.slots == 0) return;
    release(blocks, stash.block, blocks.kind_of(stash.block), stash.slots);
  }

  // `object` is alive and of `kind`. Lanes that free slots of one block do so together.
  HR_DEVICE void destroy(Handle object, Kind kind) const {
    const u32 block = block_of(object);
    detail::Peers peers(blocks.slots + block);
    const u64 slots = peers.united(detail::bit(slot_of(object)));
    if (peers.rank() != 0) return;
    if (freed == nullptr || !freed->add(block, slots)) release(blocks, block, kind, slots);
  }

 private:
  [[nodiscard]] HR_DEVICE detail::Grant obtain(Kind kind, u32 wanted) const {
    detail::Stash* stash = stashes == nullptr ? nullptr : stashes + (kind.type - 1);
    if (stash == nullptr || !detail::try_take(&stash->in_use)) {
      return reserve(blocks, kind, wanted, wanted, near);
    }
    detail::Grant held{stash->block, stash->slots};
    if (held.slots == 0) held = reserve(blocks, kind, wanted, kind.capacity, near);
    const u64 given = detail::first_ones(held.slots, wanted);
    stash->block = held.block;
    stash->slots = held.slots & ~given;
    detail::put_back(&stash->in_use);
    return {held.block, given};
  }

  // Not inlined, since a kernel may create and destroy in many places.
  static HR_DEVICE_NOINLINE detail::Grant reserve(detail::Blocks blocks, Kind kind, u32 wanted,
                                                  u32 if_new, u32 near) {
    if (near == anywhere) near = static_cast<u32>((u64{detail::fresh_seed()} * blocks.count) >> 32);
    return blocks.reserve(kind, wanted, if_new, near);
  }

  static HR_DEVICE_NOINLINE void release(detail::Blocks blocks, u32 block, Kind kind, u64 slots) {
    blocks.release(block, kind, slots);
  }
};

}  // namespace headrace::heap
