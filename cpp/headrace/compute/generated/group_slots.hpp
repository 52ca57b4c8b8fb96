// Where a group-by keeps its groups. A slot is a row of 64-bit words, all zero while empty:
//
//   key words    see group_key.hpp
//   state words  accumulators, which rows update with atomics
//   kept words   values that one thread settles between chunks
//
// Slots are found by hashing, by an integer key itself, or by counting runs of sorted keys. They
// look the same in each case, so groups can move from one kind of table to another.
#pragma once

#include "headrace/compute/generated/group_key.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::generated {

inline constexpr u32 no_slot = 0xffffffffU;

struct GroupStatus {
  u64 groups;
  // Of an integer key's ordinals so far, those of deferred rows too.
  u64 greatest_key;
  u64 inverted_least_key;
  u64 groups_in_runs;    // Among all groups so far, those that were made in `RunSlots`.
  u64 kept_rows;         // So far. A deferred row counts once it has been placed.
  u64 borrowing_groups;  // New groups whose long string keys still point into the chunk.
  u64 borrowed_words;    // How much of a heap those strings will take.
  u64 deferred_rows;
  u32 crowded;  // Some row gave up, so others need not search for long.
  u32 fault;
};

struct GroupSlots {
  u64* words;
  u64 capacity;
  u32 probe_limit;
  u32 is_direct;  // The slots are for the ordinals from `first_key`, and the last is for null.
  u64 first_key;
  u64 hash_mask;
  GroupStatus* status;
  u32* borrowers;  // The slots of the borrowing groups.

  // The tag alone decides, so moving a group never reads its strings.
  [[nodiscard]] HR_DEVICE u32 home_of(u64 head) const {
    return static_cast<u32>((u64{static_cast<u32>(head)} * static_cast<u32>(capacity)) >> tag_bits);
  }

  [[nodiscard]] HR_DEVICE u32 after(u32 index) const {
    return index + 1 == static_cast<u32>(capacity) ? 0 : index + 1;
  }

  [[nodiscard]] HR_DEVICE u32 direct_index(row::Value<u64> ordinal) const {
    if (!ordinal.valid) return static_cast<u32>(capacity - 1);
    const u64 index = ordinal.value - first_key;
    return index < capacity - 1 ? static_cast<u32>(index) : no_slot;
  }
};

// A slot for each inner run of a chunk's sorted keys: see key_runs.hpp.
struct RunSlots {
  u64* words;         // Null if there are none.
  const u32* starts;  // A bit for each row that starts such a run.
  // For each word of those, how many start before it, below a bit for each row that is in none.
  const u64* ranks;

  [[nodiscard]] HR_DEVICE u32 index_of(u32 row) const {
    if (words == nullptr) return no_slot;
    const u64 rank = ranks[row / warp_lanes];
    const u32 here = count_ones(starts[row / warp_lanes] << (~row % warp_lanes));
    const bool is_left_out = ((rank >> 32 >> row % warp_lanes) & 1) != 0;
    return is_left_out ? no_slot : static_cast<u32>(rank) + here - 1;
  }
};

struct FoundSlot {
  u32 index;
  bool created;
};

// Gives up, with `no_slot`, after `limit` steps. Looking again at a busy slot is a step. Passing
// over other tags is a loop of its own, so that a warp's lanes claim their slots together.
template <u32 SlotWords, class Key>
HR_DEVICE FoundSlot find_or_create(const GroupSlots& slots, const Key& key, u32 limit) {
  constexpr u32 steps_between_checks = 8;
  u32 index = slots.home_of(key.words[0]);
  HR_NO_UNROLL
  for (u32 step = 1; step <= limit; ++step) {
    u64 head = empty_slot;
    HR_NO_UNROLL
    for (; step <= limit; ++step, index = slots.after(index)) {
      head = atomic_load(slots.words + (u64{index} * SlotWords));
      if (head <= busy_slot || head == key.words[0]) break;
      if (step % steps_between_checks == 0 && atomic_load(&slots.status->crowded) != 0) limit = 0;
    }
    if (step > limit) break;
    const Claim claim = key.claim(slots.words + (u64{index} * SlotWords), head);
    if (claim >= Claim::found) return {index, claim == Claim::created};
    if (claim == Claim::taken) index = slots.after(index);
  }
  if (limit == slots.probe_limit) atomic_store(&slots.status->crowded, 1U);
  return {no_slot, false};
}

// For a key that an earlier kernel has put in the table.
template <class Group>
HR_DEVICE u32 find_present(const GroupSlots& slots, const typename Group::Key& key) {
  if constexpr (Group::has_integer_key) {
    if (slots.is_direct != 0) return slots.direct_index(Group::ordinal(key.words));
  }
  u32 index = slots.home_of(key.words[0]);
  HR_NO_UNROLL
  for (u64 step = 0; step < slots.capacity; ++step, index = slots.after(index)) {
    const u64* slot = slots.words + (u64{index} * Group::slot_words);
    if (slot[0] == key.words[0] && key.matches(slot)) return index;
  }
  return no_slot;
}

}  // namespace headrace::generated
