// The kernels that copy every object to a new heap, packed and grouped by a key: a counting sort.
// The host learns no count, so nothing waits for the device.
#pragma once

#include "headrace/heap/field_table.hpp"
#include "headrace/heap/passes.hpp"

namespace headrace::heap {

// The key of an object that a sort is to destroy.
inline constexpr u32 discard = ~0U;

namespace detail {

// Where the types go. They take turns, and their blocks are spread evenly over the heap, which
// leaves room near each for the objects that it will create.
struct Spread {
  static constexpr u32 fraction_bits = 24;

  u32 first_part[most_types + 2];  // By type. A part is the objects of one block.
  u64 stride;                      // Blocks for each part, as a fixed-point number of at least 1.

  [[nodiscard]] HR_DEVICE u32 block_of(u32 part) const {
    return static_cast<u32>((part * stride) >> fraction_bits);
  }
};

struct Sorting {
  RawView from;
  RawView to;
  FieldTable fields;
  u32 types;
  u32 keys;       // A multiple of the threads in a block.
  u32* totals;    // Of each type, from 1.
  u32* buckets;   // For each type and key: first its objects, and then the place of the next one.
  u32* fates;     // For each slot of the old heap: its object's key, and later its new handle.
  bool forwards;  // Whether anything holds references. If so, the fates start as zeros.
  u8 capacities[most_types + 1];

  [[nodiscard]] HR_DEVICE u32* bucket(Handle object, u32 key) const {
    return buckets + (u64{from.type_of(object) - 1} * keys) + lesser(key, keys - 1);
  }

  [[nodiscard]] HR_DEVICE u32& fate(Handle object) const { return fates[object >> from.type_bits]; }

  // A reference to an object that is gone becomes null, or it would point at some other one.
  [[nodiscard]] HR_DEVICE Handle forward(Handle object) const {
    if (object == null_handle || from.block_of(object) >= from.blocks.count) return null_handle;
    return from.type_of(fate(object)) == from.type_of(object) ? fate(object) : null_handle;
  }

  // Called by a whole block of threads.
  HR_DEVICE void share(Spread& spread) const {
    if (thread_index() == 0) {
      u32 parts = 0;
      for (u32 type = 1; type <= types; ++type) {
        spread.first_part[type] = parts;
        parts += divide_up(totals[type], u32{capacities[type]});
      }
      spread.first_part[types + 1] = parts;
      spread.stride = (u64{to.blocks.count} << Spread::fraction_bits) / greater(parts, 1U);
    }
    sync_block();
  }
};

template <class Walker, class Key>
struct CountKeys {
  using Shared = NoShared;
  Walker walk;
  Key key;
  Sorting sorting;

  HR_DEVICE void operator()(Shared& /*shared*/) const {
    walk.template run<false>([this](const auto& heap, auto& object) {
      const u32 object_key = apply(key, heap, object);
      sorting.fate(object.handle()) = object_key;
      if (object_key == discard) return true;
      u32* bucket = sorting.bucket(object.handle(), object_key);
      Peers peers(bucket);
      if (peers.rank() == 0) atomic_add(bucket, peers.count());
      return true;
    });
  }
};

// A block of threads lays out a run of buckets, after whichever runs of that type came first.
struct PlaceBuckets {
  struct Shared {
    u32 sums[tuning::pass_threads / warp_lanes];
    u32 start;
  };
  Sorting sorting;

  HR_DEVICE void operator()(Shared& shared) const {
    u32& bucket = sorting.buckets[grid_thread()];
    const BlockSum<u32> sum = block_exclusive_sum(bucket, shared.sums);
    if (thread_index() == 0) {
      shared.start = atomic_add(sorting.totals + 1 + (grid_thread() / sorting.keys), sum.total);
    }
    sync_block();
    bucket = shared.start + sum.before;
  }
};

// Threads first take the new heap's blocks, and then the old heap's objects.
template <class Walker>
struct CopyInOrder {
  using Shared = Spread;
  Walker walk;
  Sorting sorting;

  HR_DEVICE void operator()(Shared& spread) const {
    sorting.share(spread);
    if (grid_thread() == 0) *sorting.to.refusals = *sorting.from.refusals;
    for (u32 block = grid_thread(); block < sorting.to.blocks.count; block += grid_threads()) {
      describe(block, spread);
    }
    walk.template run<false>([&](const auto& heap, auto& object) {
      using Own = std::remove_cvref_t<decltype(object)>;
      u32& fate = sorting.fate(object.handle());
      const Handle target =
          fate == discard ? null_handle
                          : copy<Own>(object.handle(), heap.template kind<Own>(), fate, spread);
      if (sorting.forwards) fate = target;
      return true;
    });
  }

 private:
  HR_DEVICE void describe(u32 block, const Spread& spread) const {
    const auto part =
        static_cast<u32>(divide_up(u64{block} << Spread::fraction_bits, spread.stride));
    Kind kind{};
    u64 slots = all_ones;
    if (part < spread.first_part[sorting.types + 1] && spread.block_of(part) == block) {
      for (kind.type = 1; part >= spread.first_part[kind.type + 1];) ++kind.type;
      kind.capacity = sorting.capacities[kind.type];
      const u32 before = (part - spread.first_part[kind.type]) * kind.capacity;
      slots = low_bits(lesser(kind.capacity, sorting.totals[kind.type] - before));
    }
    sorting.to.blocks.tags[block] = kind.tag();
    sorting.to.blocks.slots[block] = slots;
  }

  template <class Own>
  [[nodiscard]] HR_DEVICE Handle copy(Handle object, Kind kind, u32 key,
                                      const Spread& spread) const {
    u32* bucket = sorting.bucket(object, key);
    Peers peers(bucket);
    const u32 rank = peers.rank();
    const u32 first = rank == 0 ? atomic_add(bucket, peers.count()) : 0;
    const u32 place = static_cast<u32>(peers.from_first(first)) + rank;
    const u32 part = kind.capacity == word_bits ? place / word_bits : place / kind.capacity;
    const u32 block = spread.block_of(spread.first_part[kind.type] + part);
    const u32 slot = place - (part * kind.capacity);
    const Handle target = sorting.to.handle(kind.type, block, slot);
    instance_at<Own>({sorting.to.block_data(block), kind.capacity, slot, target, nullptr, true,
                      sorting.from.block_data(sorting.from.block_of(object)),
                      sorting.from.slot_of(object)});
    return target;
  }
};

// A thread takes a slot of the new heap.
struct ForwardSorted : Sorting {
  HR_DEVICE void operator()(i64 index) const {
    fields.rewrite(to, static_cast<u32>(index / word_bits), static_cast<u32>(index % word_bits),
                   [this](Handle object) { return forward(object); });
  }
};

}  // namespace detail
}  // namespace headrace::heap
