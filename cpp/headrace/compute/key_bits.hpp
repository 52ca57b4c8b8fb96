// A set of keys as bits: one for each integer of a range, or a Bloom filter that puts all of a
// key's bits in one 32-bit word, so that a test is a single load.
#pragma once

#include "headrace/compute/row_hash.hpp"
#include "headrace/device/atomics.hpp"

namespace headrace {

// The integers from `first` to `first + span`, as `ordered_bits` gives them.
struct OrderedRange {
  u64 first;
  u64 span;
};

struct KeyBitSet {
  static constexpr u64 seed = 0x626c6f6f6dU;

  u32* words;
  u64 word_count;
  OrderedRange range;
  bool has_range;
  bool is_exact;

  struct Bits {
    u64 word;
    u32 mask;  // Zero for a key that is null or outside the range.
  };

  static HR_DEVICE Bits exact_bits(u64 offset) { return {offset / 32, 1U << offset % 32}; }

  [[nodiscard]] HR_DEVICE Bits hashed_bits(u64 hash) const {
    u32 mask = 0;
    for (u32 i = 0; i < 4; ++i) mask |= 1U << (hash >> (5 * i)) % 32;
    return {multiply_high(hash, word_count), mask};
  }

  [[nodiscard]] HR_DEVICE Bits bits_of(const KeyColumn& key, i64 row) const {
    if (!key.column.is_valid(row)) return {};
    if (has_range) {
      const u64 offset = ordered_bits(key, row, false) - range.first;
      if (offset > range.span) return {};
      if (is_exact) return exact_bits(offset);
    }
    return hashed_bits(hash_value(seed, key, row));
  }

  HR_DEVICE void insert(const KeyColumn& key, i64 row) const {
    const Bits bits = bits_of(key, row);
    if (bits.mask != 0 && (atomic_load(words + bits.word) & bits.mask) != bits.mask) {
      atomic_or(words + bits.word, bits.mask);
    }
  }

  [[nodiscard]] HR_DEVICE bool may_contain(const KeyColumn& key, i64 row) const {
    const Bits bits = bits_of(key, row);
    return bits.mask != 0 && (words[bits.word] & bits.mask) == bits.mask;
  }
};

}  // namespace headrace
