// The open-addressing table of a group-by. A slot is a row of 64-bit words, all zero while empty:
//
//   word 0          the tag (low half), and small keys and null flags (high half)
//   next words      two for each string key, then the other keys
//   state words     accumulators, which rows update with atomics
//   kept words      values that one thread settles between chunks
//
// A hash's top bits choose the slot, so a hash partition is a range of slots.
#pragma once

#include "headrace/column/string_view.hpp"
#include "headrace/compute/generated/inputs.hpp"
#include "headrace/compute/row/order.hpp"
#include "headrace/device/atomics.hpp"
#include "headrace/device/bits.hpp"

namespace headrace::generated {

inline constexpr u64 empty_slot = 0;
inline constexpr u64 busy_slot = 1;  // Its key is being written.
inline constexpr u64 tag_bit = 2;    // Set in every tag, so that none is empty or busy.
inline constexpr u32 no_slot = 0xffffffffU;

struct GroupStatus {
  u64 groups;
  u64 borrowing_groups;  // New groups whose long string keys still point into the chunk.
  u64 deferred_rows;
  u32 crowded;  // Some row gave up, so others need not search for long.
  u32 fault;
};

struct GroupSlots {
  u64* words;
  u64 capacity;
  u64 probe_limit;
  u64 hash_mask;
  GroupStatus* status;
};

HR_DEVICE u64 mix(u64 hash, u64 word) {
  hash = (hash ^ word) * 0xff51afd7ed558ccdU;
  hash = (hash ^ (hash >> 32)) * 0xc4ceb9fe1a85ec53U;
  return hash ^ (hash >> 29);
}

HR_DEVICE bool is_long_string(const u64* words) {
  return static_cast<u32>(words[0]) > StringView::inline_bytes;
}

HR_DEVICE row::Text long_string(const u64* words) {
  return {reinterpret_cast<const u8*>(words[1]), static_cast<u32>(words[0])};
}

HR_DEVICE u64 mix_text(u64 hash, row::Text text) {
  for (u64 offset = 0; offset < text.size; offset += 8)
    hash = mix(hash, row::word_of(text, offset));
  return hash;
}

// Values that are equal in Polars' total order get the same bits.
template <class Stored>
HR_DEVICE Stored canonical(Stored value) {
  if constexpr (is_float<Stored>) {
    if (is_not_a_number(value)) return static_cast<Stored>(bit_cast<f32>(0x7fc00000U));
    if (value == 0) return 0;
  }
  return value;
}

template <class Stored>
HR_DEVICE void put_words(u64* words, u32 shift, Stored value) {
  u64 bits[2] = {};
  copy_bytes(bits, &value, sizeof(Stored));
  words[0] |= bits[0] << shift;
  if constexpr (sizeof(Stored) > 8) words[1] = bits[1];
}

template <class Stored>
HR_DEVICE Stored get_words(const u64* words, u32 shift) {
  u64 bits[2] = {words[0] >> shift, 0};
  if constexpr (sizeof(Stored) > 8) bits[1] = words[1];
  Stored value;
  copy_bytes(&value, bits, sizeof(Stored));
  return value;
}

// One key column, at a bit position within the key, and its null flag at another.
template <class Output, u32 Position, u32 NullPosition>
struct KeyField {
  using Stored = typename Output::Stored;

  template <class Row>
  static HR_DEVICE void pack(const Row& row, u64* key) {
    const auto value = Output::of(row);
    if (value.valid) {
      put_words(key + (Position / 64), Position % 64, canonical(to_stored<Stored>(value.value)));
    } else {
      key[NullPosition / 64] |= u64{1} << NullPosition % 64;
    }
  }

  static HR_DEVICE row::Value<Stored> result(const u64* slot, row::Fault /*fault*/) {
    return {get_words<Stored>(slot + (Position / 64), Position % 64),
            ((slot[NullPosition / 64] >> NullPosition % 64) & 1) == 0};
  }
};

template <u32 Words, u32 Strings>
struct GroupKey {
  static constexpr u32 word_count = Words;
  static constexpr u32 string_count = Strings;
  u64 words[Words];

  static HR_DEVICE bool is_string_address(u32 word) {
    return word >= 2 && word <= 2 * Strings && word % 2 == 0;
  }

  // Also writes the tag.
  HR_DEVICE u64 hash(u64 mask) {
    words[0] = words[0] >> 32 << 32;
    u64 hash = 0x9e3779b97f4a7c15U;
    HR_UNROLL
    for (u32 i = 0; i < Words; ++i) {
      const bool follow = is_string_address(i) && is_long_string(words + i - 1);
      hash = follow ? mix_text(hash, long_string(words + i - 1)) : mix(hash, words[i]);
    }
    hash &= mask;
    words[0] |= static_cast<u32>(hash) | tag_bit;
    return hash;
  }

  // The caller has compared word 0.
  [[nodiscard]] HR_DEVICE bool matches(const u64* other) const {
    bool same = true;
    HR_UNROLL
    for (u32 i = 1; i < Words; ++i) {
      if (words[i] == other[i]) continue;
      same = same && is_string_address(i) && is_long_string(words + i - 1) &&
             row::total_equal(long_string(words + i - 1), long_string(other + i - 1));
    }
    return same;
  }

  [[nodiscard]] HR_DEVICE bool has_long_string() const {
    bool found = false;
    HR_UNROLL
    for (u32 i = 0; i < Strings; ++i) found = found || is_long_string(words + 1 + (2 * i));
    return found;
  }

  HR_DEVICE void write_after_tag(u64* slot) const {
    HR_UNROLL
    for (u32 i = 1; i < Words; ++i) slot[i] = words[i];
  }
};

struct FoundSlot {
  u32 index;
  bool created;
};

// Gives up, with `no_slot`, after a bounded number of steps. Looking again at a busy slot is a
// step.
template <u32 SlotWords, class Key>
HR_DEVICE FoundSlot find_or_create(const GroupSlots& slots, const Key& key, u64 hash) {
  constexpr u64 steps_between_checks = 8;
  u64 index = multiply_high(hash, slots.capacity);
  for (u64 step = 1; step <= slots.probe_limit; ++step) {
    u64* slot = slots.words + (index * SlotWords);
    const u64 head = load_acquire(slot);
    if (head == empty_slot) {
      if (atomic_compare_swap(slot, empty_slot, busy_slot) != empty_slot) continue;
      key.write_after_tag(slot);
      store_release(slot, key.words[0]);
      return {static_cast<u32>(index), true};
    }
    if (head == busy_slot) continue;
    if (head == key.words[0] && key.matches(slot)) return {static_cast<u32>(index), false};
    index = index + 1 == slots.capacity ? 0 : index + 1;
    if (step % steps_between_checks == 0 && atomic_load(&slots.status->crowded) != 0) break;
  }
  atomic_store(&slots.status->crowded, 1U);
  return {no_slot, false};
}

// For a key that an earlier kernel has put in the table.
template <u32 SlotWords, class Key>
HR_DEVICE u32 find_present(const GroupSlots& slots, const Key& key, u64 hash) {
  u64 index = multiply_high(hash, slots.capacity);
  for (u64 step = 0; step < slots.capacity; ++step) {
    const u64* slot = slots.words + (index * SlotWords);
    if (slot[0] == key.words[0] && key.matches(slot)) return static_cast<u32>(index);
    index = index + 1 == slots.capacity ? 0 : index + 1;
  }
  return no_slot;
}

}  // namespace headrace::generated
