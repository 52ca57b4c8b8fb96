// The kernels of a generated group-by. `Group` supplies the rows, the key, the accumulators and
// the slot's layout: `state_end` words of key and state, within `slot_words` in all. If there are
// string keys, the word at `state_end` names the row whose strings the key still borrows.
#pragma once

#include "headrace/compute/generated/accumulators.hpp"
#include "headrace/compute/generated/group_slots.hpp"
#include "headrace/device/kernel_entry.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::generated {

inline constexpr u32 accumulate_threads = 256;
inline constexpr u32 group_cache_words = 5120;

// How many blocks share a multiprocessor: the more words a row carries, the more registers it
// needs.
HR_HOST_DEVICE constexpr int resident_blocks(u32 state_end) {
  if (state_end <= 6) return 5;
  return state_end <= 24 ? 3 : 1;
}

// Adds a chunk's rows to the table. Few groups or hot keys would queue for the same words, so
// updates are combined twice before they reach device memory:
//   a thread  evaluates a row and finds its group, in the block's cache or else in the table;
//   a warp    merges the rows of each group in registers;
//   a block   keeps the first groups that it meets in shared memory, and flushes them at its end.
//             Where there is room each warp has a copy of their states, and needs no atomics.
// A row that finds no room is marked as deferred, and runs again once the table has grown.
template <class Group>
struct Accumulate {
  using Key = typename Group::Key;
  using Accumulators = typename Group::Accumulators;
  static constexpr u32 threads = accumulate_threads;
  static constexpr u32 state_begin = Key::word_count;
  static constexpr u32 state_end = Group::state_end;
  static constexpr u32 state_words = state_end - state_begin;
  static constexpr int min_blocks = resident_blocks(state_end);
  static constexpr u32 warps = threads / warp_lanes;
  static constexpr u32 least_entries = 24;
  static constexpr u32 copies =
      (state_begin + 2 + (warps * state_words)) * least_entries <= group_cache_words ? warps : 1;
  // An entry is a key, the index of its slot and its states. An odd size spreads the banks.
  static constexpr u32 entry_words = (state_begin + 1 + (copies * state_words)) | 1;
  static constexpr u32 entries = group_cache_words / entry_words;
  static constexpr u32 cache_probes = 3;

  struct Args {
    GroupSlots slots;
    u8* deferred;
    u32 rows;
    u32 only_deferred;
    typename Group::Rows::Inputs inputs;
  };

  struct Shared {
    u64 words[group_cache_words];
  };

  struct Target {
    u32 slot = no_slot;
    u64* cached = nullptr;
  };

  struct Tally {
    u32 groups = 0;
    u32 deferred_rows = 0;
    u32 borrowing_groups = 0;
  };

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    for (u32 i = thread_index(); i < group_cache_words; i += threads) shared.words[i] = 0;
    sync_block();
    Tally tally;
    for (u64 start = u64{block_index()} * threads; start < args.rows;
         start += u64{block_count()} * threads) {
      add_row(args, shared, static_cast<u32>(start) + thread_index(), tally);
    }
    sync_block();
    for (u32 i = thread_index(); i < entries; i += threads) {
      flush(args, shared.words + (i * entry_words));
    }
    report(args.slots.status->groups, tally.groups);
    report(args.slots.status->deferred_rows, tally.deferred_rows);
    report(args.slots.status->borrowing_groups, tally.borrowing_groups);
  }

  static HR_DEVICE u64* slot_at(const Args& args, u64 index) {
    return args.slots.words + (index * Group::slot_words);
  }

  // Indexed as a slot is, so its words start at `state_begin`.
  static HR_DEVICE u64* state_in(u64* entry, u32 copy) { return entry + 1 + (copy * state_words); }

  static HR_DEVICE void flush(const Args& args, u64* entry) {
    if (entry[0] == empty_slot) return;
    HR_NO_UNROLL
    for (u32 copy = 1; copy < copies; ++copy) {
      Accumulators::template merge<PlainUpdate>(args.inputs, state_in(entry, 0),
                                                state_in(entry, copy));
    }
    Accumulators::template merge<AtomicUpdate>(args.inputs, slot_at(args, entry[state_begin]),
                                               state_in(entry, 0));
  }

  static HR_DEVICE void report(u64& total, u32 count) {
    count = warp_sum(count);
    if (lane_index() == 0 && count != 0) atomic_add(&total, u64{count});
  }

  static HR_DEVICE void add_row(const Args& args, Shared& shared, u32 index, Tally& tally) {
    u64 state[state_end] = {};
    Target target;
    if (index < args.rows && (args.only_deferred == 0 || args.deferred[index] != 0)) {
      typename Group::Rows::Row row;
      const bool kept = Group::Rows::evaluate(args.inputs, index, row);
      if (kept) {
        Key key{};
        Group::Keys::pack(row, key.words);
        Accumulators::start(row, index, state);
        target = locate(args, shared, key, index, tally);
      }
      const bool deferred = kept && target.slot == no_slot;
      args.deferred[index] = deferred;
      tally.deferred_rows += deferred ? 1 : 0;
    }
    sync_warp();  // Another lane may have been the last to update the warp's copy of a state.
    if (!merge_within_warp(args, target.slot, state)) return;
    if (target.cached == nullptr) {
      Accumulators::template merge<AtomicUpdate>(args.inputs, slot_at(args, target.slot), state);
    } else if constexpr (copies == 1) {
      Accumulators::template merge<AtomicUpdate>(args.inputs, state_in(target.cached, 0), state);
    } else {
      Accumulators::template merge<PlainUpdate>(args.inputs, state_in(target.cached, warp_index()),
                                                state);
    }
  }

  static HR_DEVICE Target locate(const Args& args, Shared& shared, Key& key, u32 index,
                                 Tally& tally) {
    const u64 hash = key.hash(args.slots.hash_mask);
    u32 vacancy = entries;
    u32 position = static_cast<u32>(((hash & 0xffffffffU) * entries) >> 32);
    for (u32 probe = 0; probe < cache_probes; ++probe) {
      u64* entry = shared.words + (position * entry_words);
      const u64 head = atomic_load(entry);
      if (head == key.words[0]) {
        fence_block();
        if (key.matches(entry)) return {static_cast<u32>(entry[state_begin]), entry};
      }
      if (head == empty_slot) vacancy = position;
      if (head <= busy_slot) break;
      position = position + 1 == entries ? 0 : position + 1;
    }

    const FoundSlot found = find_or_create<Group::slot_words>(args.slots, key, hash);
    if (found.created) {
      ++tally.groups;
      if (key.has_long_string()) {
        slot_at(args, found.index)[state_end] = u64{index} + 1;
        ++tally.borrowing_groups;
      }
    }
    if (found.index == no_slot || vacancy == entries) return {found.index};
    u64* entry = shared.words + (vacancy * entry_words);
    if (atomic_compare_swap(entry, empty_slot, busy_slot) != empty_slot) return {found.index};
    key.write_after_tag(entry);
    entry[state_begin] = found.index;
    fence_block();
    atomic_store(entry, key.words[0]);
    return {found.index, entry};
  }

  // Lanes of one group form a list, which pointer jumping folds into its first lane in at most five
  // steps. Returns whether this lane now holds a group's total.
  static HR_DEVICE bool merge_within_warp(const Args& args, u32 slot, u64* state) {
    const u32 peers = match_any(slot);
    const u32 later = slot == no_slot ? 0 : peers & ~lanes_below() & ~(1U << lane_index());
    u32 next = trailing_zeros(later);
    while (ballot(next != warp_lanes) != 0) {
      u64 other[state_end] = {};
      HR_UNROLL
      for (u32 i = state_begin; i < state_end; ++i) other[i] = shuffle(state[i], next);
      const u32 beyond = shuffle(next, next);
      if (next == warp_lanes) continue;
      Accumulators::template merge<PlainUpdate>(args.inputs, state, other);
      next = beyond;
    }
    return slot != no_slot && (peers & lanes_below()) == 0;
  }
};

// Makes the table independent of the chunk: each elected row stores its value, and long strings
// move to the table's heap. It runs twice, a thread to a row. The dry run finds each row's slot
// and counts the heap, so that the real run can change keys while nobody compares them.
template <class Group>
struct Settle {
  struct Args {
    GroupSlots slots;
    u32* slot_of_row;
    HeapPlan plan;
    typename Group::Rows::Inputs inputs;
  };

  static HR_DEVICE void run(const Args& args, i64 index) {
    args.plan.run(index, [&](StringHeap& heap) { settle(args, index, heap); });
  }

  static HR_DEVICE void settle(const Args& args, i64 index, StringHeap& heap) {
    typename Group::Rows::Row row;
    if (!Group::Rows::evaluate(args.inputs, index, row)) return;
    if (heap.is_dry_run()) {
      typename Group::Key key{};
      Group::Keys::pack(row, key.words);
      const u64 hash = key.hash(args.slots.hash_mask);
      args.slot_of_row[index] = find_present<Group::slot_words>(args.slots, key, hash);
    }
    u64* slot = args.slots.words + (u64{args.slot_of_row[index]} * Group::slot_words);
    Group::Accumulators::settle(row, static_cast<u32>(index), slot, heap);

    if constexpr (Group::Key::string_count > 0) {
      u64* lender = slot + Group::state_end;
      if (atomic_load(lender) != static_cast<u64>(index) + 1) return;
      for (u32 i = 0; i < Group::Key::string_count; ++i) heap.adopt(slot + 1 + (2 * i));
      if (!heap.is_dry_run()) atomic_store(lender, u64{0});
    }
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

// Moves each group to a larger table, a thread to an old slot.
template <class Group>
struct Rehash {
  struct Args {
    GroupSlots slots;
    const u64* old_words;
  };

  static HR_DEVICE void run(const Args& args, i64 old_index) {
    const u64* old = args.old_words + (old_index * Group::slot_words);
    if (old[0] == empty_slot) return;
    typename Group::Key key;
    HR_UNROLL
    for (u32 i = 0; i < Group::Key::word_count; ++i) key.words[i] = old[i];
    u64 index = multiply_high(key.hash(args.slots.hash_mask), args.slots.capacity);
    for (u64 step = 0; step < args.slots.capacity; ++step) {
      u64* slot = args.slots.words + (index * Group::slot_words);
      if (atomic_compare_swap(slot, empty_slot, old[0]) == empty_slot) {
        for (u32 i = 1; i < Group::slot_words; ++i) slot[i] = old[i];
        return;
      }
      index = index + 1 == args.slots.capacity ? 0 : index + 1;
    }
  }
};

template <class Group>
struct MarkGroups {
  struct Args {
    GroupSlots slots;
    u8* occupied;
  };

  static HR_DEVICE void run(const Args& args, i64 index) {
    args.occupied[index] = args.slots.words[index * Group::slot_words] != empty_slot;
  }
};

template <class Group>
struct EmitGroups {
  struct Args {
    GroupSlots slots;
    const u32* slot_indexes;
    MutableColumnView outputs[Group::output_count + 1];
  };

  static HR_DEVICE void run(const Args& args, i64 index) {
    const u64* slot = args.slots.words + (u64{args.slot_indexes[index]} * Group::slot_words);
    Group::emit(args.outputs, index, slot, &args.slots.status->fault);
  }
};

}  // namespace headrace::generated
