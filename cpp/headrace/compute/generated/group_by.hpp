// The kernels of a generated group-by. `Group` supplies the rows, the key, the accumulators and
// the slot's layout: `state_end` words of key and state, within `slot_words` in all. If there are
// string keys, the word at `state_end` is the group's place, from 1, among the borrowers.
#pragma once

#include "headrace/compute/generated/accumulate.hpp"
#include "headrace/compute/generated/accumulators.hpp"
#include "headrace/compute/generated/folds.hpp"
#include "headrace/compute/generated/memo.hpp"
#include "headrace/device/kernel_entry.hpp"

namespace headrace::generated {

// Makes the table independent of the chunk: each elected row stores its value, and a long
// string moves to the table's heap. It runs twice, a thread to a row. The dry run finds each row's
// slot and counts the heap.
template <class Group>
struct Settle {
  struct Args {
    GroupSlots slots;
    u32* slot_of_row;
    HeapPlan plan;
    u64** replaced;
    u64 replaced_per_row;
    typename Group::Rows::Inputs inputs;
  };

  static HR_DEVICE void run(const Args& args, i64 index) {
    args.plan.run(index, [&](StringHeap& heap) { settle(args, index, heap); });
  }

  static HR_DEVICE void settle(const Args& args, i64 index, StringHeap& heap) {
    if (!Group::Rows::passes(args.inputs, index)) return;
    typename Group::Rows::Row row;
    Group::Rows::compute(args.inputs, index, row);
    if (heap.is_dry_run()) {
      typename Group::Key key{};
      Group::Keys::pack(row, key.words);
      key.hash(args.slots.hash_mask);
      args.slot_of_row[index] = find_present<Group>(args.slots, key);
    }
    u64* slot = args.slots.words + (u64{args.slot_of_row[index]} * Group::slot_words);
    if (args.replaced != nullptr) heap.replaced = args.replaced + (index * args.replaced_per_row);
    Group::Accumulators::settle(row, static_cast<u32>(index), slot, heap);
  }
};

// Moves every string that is still in use to a new heap, a thread to a slot. It too runs twice.
template <class Group>
struct MoveStrings {
  struct Args {
    GroupSlots slots;
    HeapPlan plan;
  };

  static HR_DEVICE void run(const Args& args, i64 index) {
    u64* slot = args.slots.words + (index * Group::slot_words);
    args.plan.run(index, [slot](StringHeap& heap) {
      for (u32 i = 0; i < Group::Key::string_count; ++i) heap.adopt(slot + 1 + (2 * i));
      Group::Accumulators::move_strings(slot, heap);
    });
  }
};

// Moves each group to a new table, a thread to an old slot.
template <class Group>
struct Rehash {
  struct Args {
    GroupSlots slots;
    const u64* old_words;
  };

  static HR_DEVICE void run(const Args& args, i64 old_index) {
    const u64* old = args.old_words + (old_index * Group::slot_words);
    if (old[0] == empty_slot) return;
    u32 index = args.slots.home_of(old[0]);
    if constexpr (Group::has_integer_key) {
      if (args.slots.is_direct != 0) index = args.slots.direct_index(Group::ordinal(old));
    }
    HR_NO_UNROLL
    for (u64 step = 0; step < args.slots.capacity; ++step, index = args.slots.after(index)) {
      u64* slot = args.slots.words + (u64{index} * Group::slot_words);
      if (atomic_compare_swap(slot, empty_slot, old[0]) != empty_slot) continue;
      for (u32 i = 1; i < Group::slot_words; ++i) slot[i] = old[i];
      if constexpr (Group::Key::string_count > 0) {
        if (old[Group::state_end] != 0) args.slots.borrowers[old[Group::state_end] - 1] = index;
      }
      return;
    }
  }
};

template <class Group>
struct EmitGroups {
  struct Args {
    const u64* words;
    const u32* slot_indexes;  // Null for all slots in turn.
    u32* fault;
    MutableColumnView outputs[Group::output_count + 1];
  };

  static HR_DEVICE void run(const Args& args, i64 index) {
    const u64 slot = args.slot_indexes == nullptr ? index : args.slot_indexes[index];
    Group::emit(args.outputs, index, args.words + (slot * Group::slot_words), args.fault);
  }
};

}  // namespace headrace::generated
