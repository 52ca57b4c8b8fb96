// How a join finds a key among the rows of its build side. Of the rows that share a key, the one
// that claimed it is their leader.
#pragma once

#include "headrace/compute/join.hpp"
#include "headrace/compute/key_bits.hpp"
#include "headrace/compute/row_hash.hpp"
#include "headrace/device/atomics.hpp"

namespace headrace {

// Positions in the build side's list of rows, or rows themselves if it has no list.
struct MatchRun {
  u32 begin;
  u32 count;
};

struct JoinIndex {
  enum class Kind : u8 {
    cross,   // No keys: every row matches.
    bitmap,  // Says only whether an integer key is there.
    direct,  // A u32 for each integer of a range: its leader + 1.
    packed,  // Open addressing. A u64 entry is all the integer keys, and the leader + 1.
    hashed,  // Open addressing. A u64 entry is 32 bits of the hash, and the leader + 1.
    sorted,  // The list of rows is in key order, for inequalities.
  };

  static constexpr u32 most_packed_keys = 4;
  static constexpr u64 seed = 0x6a6f696eU;

  Kind kind;
  bool nulls_equal;
  Join::Comparison comparisons[2];  // Of each probe key with the build's. A band join has two.
  u32 rows;
  u32 key_count;
  const KeyColumn* keys;
  KeyBitSet bitmap;
  OrderedRange ranges[most_packed_keys];
  u32 leader_bits;  // Of a packed entry.
  void* entries;
  u64 capacity;
  u64 hash_mask;
  const u32* listed_rows;         // Null if keys are unique, or only their presence matters.
  const MatchRun* run_of_leader;  // Null unless the list is by leader.

  [[nodiscard]] HR_DEVICE bool can_match(const KeyColumn* of, i64 row) const {
    bool valid = true;
    for (u32 i = 0; i < key_count && !nulls_equal; ++i) valid = valid && of[i].column.is_valid(row);
    return valid;
  }

  // Returns the leader of a build row's key.
  [[nodiscard]] HR_DEVICE u32 claim(u32 row) const {
    if (kind == Kind::hashed) return search<true>(keys, row);
    if (kind == Kind::packed) return search_packed<true>(keys, row);
    u32* entry = static_cast<u32*>(entries) + (ordered_bits(*keys, row, false) - ranges[0].first);
    u32 held = atomic_load(entry);
    if (held == 0) held = atomic_compare_swap(entry, 0U, row + 1);
    return held == 0 ? row : held - 1;
  }

  // Returns the leader of a probe row's key, or `no_row`.
  [[nodiscard]] HR_DEVICE u32 find(const KeyColumn* probe, u32 row) const {
    if (kind == Kind::hashed) return search<false>(probe, row);
    if (kind == Kind::packed) return search_packed<false>(probe, row);
    const u64 offset = ordered_bits(*probe, row, false) - ranges[0].first;
    return offset > ranges[0].span ? no_row : static_cast<const u32*>(entries)[offset] - 1;
  }

  // The keys' distances from their ranges' starts are the digits of one number.
  [[nodiscard]] HR_DEVICE u64 with_digit(u64 packed, u32 key, u64 offset) const {
    return (packed * (ranges[key].span + 1)) + offset;
  }
  [[nodiscard]] HR_DEVICE u64 first_entry(u64 packed) const {
    return multiply_high(generated::mix(seed, packed) & hash_mask, capacity);
  }
  [[nodiscard]] HR_DEVICE u64 next_entry(u64 index) const {
    return index + 1 == capacity ? 0 : index + 1;
  }
  [[nodiscard]] HR_DEVICE u32 leader_in(u64 packed_entry) const {
    return static_cast<u32>(packed_entry & ((u64{1} << leader_bits) - 1)) - 1;
  }

  // Each inequality cuts off one end of the rows whose key is valid.
  [[nodiscard]] HR_DEVICE MatchRun find_in_order(const KeyColumn* probe, u32 row) const {
    using enum Join::Comparison;
    u32 begin = 0;
    u32 end = count_leading([](u32) { return true; });
    for (u32 i = 0; i < key_count; ++i) {
      const bool splits_after_equal = comparisons[i] == less || comparisons[i] == greater_equal;
      const u32 split = count_leading([&](u32 build_row) {
        return compare_values(*keys, build_row, probe[i], row) < (splits_after_equal ? 1 : 0);
      });
      if (comparisons[i] == less || comparisons[i] == less_equal) {
        begin = split > begin ? split : begin;
      } else {
        end = lesser(end, split);
      }
    }
    return {begin, end > begin ? end - begin : 0};
  }

 private:
  // The table is never more than half full, so a search ends at an empty entry.
  template <bool Claims>
  [[nodiscard]] HR_DEVICE u32 search(const KeyColumn* of, u32 row) const {
    const u64 hash = hash_row(seed, of, key_count, row) & hash_mask;
    const u64 tag = hash << 32;
    u64 index = multiply_high(hash, capacity);
    for (u64 step = 0; step < capacity; ++step) {
      u64* entry = static_cast<u64*>(entries) + index;
      u64 held = Claims ? atomic_load(entry) : *entry;
      if (Claims && held == 0) held = atomic_compare_swap(entry, u64{0}, tag | (row + 1));
      if (held == 0) return Claims ? row : no_row;
      const u32 leader = static_cast<u32>(held) - 1;
      if (held >> 32 == tag >> 32 && rows_equal(of, row, keys, leader, key_count)) return leader;
      index = next_entry(index);
    }
    return no_row;
  }

  template <bool Claims>
  [[nodiscard]] HR_DEVICE u32 search_packed(const KeyColumn* of, u32 row) const {
    u64 packed = 0;
    for (u32 key = 0; key < key_count; ++key) {
      const u64 offset = ordered_bits(of[key], row, false) - ranges[key].first;
      if (offset > ranges[key].span) return no_row;
      packed = with_digit(packed, key, offset);
    }
    u64 index = first_entry(packed);
    for (u64 step = 0; step < capacity; ++step) {
      u64* entry = static_cast<u64*>(entries) + index;
      u64 held = Claims ? atomic_load(entry) : *entry;
      if (Claims && held == 0) {
        held = atomic_compare_swap(entry, u64{0}, (packed << leader_bits) | (row + 1));
      }
      if (held == 0) return Claims ? row : no_row;
      if (held >> leader_bits == packed) return leader_in(held);
      index = next_entry(index);
    }
    return no_row;
  }

  // How many listed rows, from the front, have a key that is valid and passes the test.
  template <class Test>
  [[nodiscard]] HR_DEVICE u32 count_leading(Test passes) const {
    u32 low = 0;
    for (u32 high = rows; low < high;) {
      const u32 middle = low + ((high - low) / 2);
      const u32 row = listed_rows[middle];
      if (keys->column.is_valid(row) && passes(row)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

}  // namespace headrace
