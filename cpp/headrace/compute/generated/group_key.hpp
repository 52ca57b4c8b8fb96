// A group's key, as the first words of its slot:
//
//   word 0      the tag (32 bits of the hash), a flag for each next word that is zero (5 bits),
//               and small keys and null flags
//   next words  two for each string key, then the other keys
#pragma once

#include "headrace/column/string_view.hpp"
#include "headrace/compute/generated/inputs.hpp"
#include "headrace/compute/row/number.hpp"
#include "headrace/compute/row/order.hpp"

namespace headrace::generated {

inline constexpr u32 tag_bits = 32;
inline constexpr u32 zero_flag_bits = 5;
inline constexpr u64 empty_slot = 0;
inline constexpr u64 busy_slot = 1;  // Its key is being written.
inline constexpr u64 tag_bit = 2;    // Set in every tag, so that none is empty or busy.

HR_DEVICE u64 mix(u64 hash, u64 word) {
  hash = (hash ^ word) * 0xff51afd7ed558ccdU;
  hash = (hash ^ (hash >> 32)) * 0xc4ceb9fe1a85ec53U;
  return hash ^ (hash >> 29);
}

HR_DEVICE u64 mix_text(u64 hash, row::Text text) {
  for (u64 offset = 0; offset < text.size; offset += 8) {
    hash = mix(hash, row::word_of(text, offset));
  }
  return hash;
}

// Half of `mix`, which is enough for all but a hash's last step.
HR_DEVICE u64 stir(u64 hash, u64 word) {
  hash = (hash ^ word) * 0xff51afd7ed558ccdU;
  return hash ^ (hash >> 32);
}

HR_DEVICE bool is_long_string(const u64* words) {
  return static_cast<u32>(words[0]) > StringView::inline_bytes;
}

HR_DEVICE row::Text long_string(const u64* words) {
  return {reinterpret_cast<const u8*>(words[1]), static_cast<u32>(words[0])};
}

// How many words the long ones among a key's strings fill.
HR_DEVICE u64 long_string_words(const u64* key, u32 strings) {
  u64 words = 0;
  for (u32 i = 0; i < strings; ++i) {
    const u64* view = key + 1 + (2 * i);
    if (is_long_string(view)) words += divide_up<u64>(long_string(view).size, sizeof(u64));
  }
  return words;
}

HR_DEVICE_NOINLINE u64 hash_text(row::Text text) {
  u64 hash = 0;
  HR_NO_UNROLL
  for (u64 offset = 0; offset < text.size; offset += 8) {
    hash = stir(hash, row::word_of(text, offset));
  }
  return hash;
}

HR_DEVICE_NOINLINE bool is_text_at(row::Text text, u64 address) {
  return row::same_bytes(text.bytes, reinterpret_cast<const u8*>(address), text.size);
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

// An integer as a u64 of the same order.
template <class Integer>
HR_DEVICE row::Value<u64> ordinal_of(row::Value<Integer> key) {
  return {static_cast<u64>(key.value) ^ (u64{row::is_signed<Integer>} << 63), key.valid};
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
    const row::Value<Stored> value = Output::stored(row);
    put_words(key + (Position / 64), Position % 64,
              value.valid ? canonical(value.value) : Stored{});
    key[NullPosition / 64] |= u64{!value.valid} << NullPosition % 64;
  }

  static HR_DEVICE row::Value<Stored> result(const u64* slot, row::Fault /*fault*/) {
    return {get_words<Stored>(slot + (Position / 64), Position % 64),
            ((slot[NullPosition / 64] >> NullPosition % 64) & 1) == 0};
  }
};

enum class Claim : u8 { taken, busy, found, created };

template <u32 Words, u32 Strings>
struct GroupKey {
  static constexpr u32 word_count = Words;
  static constexpr u32 string_count = Strings;
  static constexpr bool flags_zeros = Words - 1 <= zero_flag_bits;
  u64 words[Words];

  [[nodiscard]] HR_DEVICE bool is_address(u32 word) const {
    return word >= 2 && word <= 2 * Strings && word % 2 == 0 && is_long_string(words + word - 1);
  }

  // Call once. It completes word 0 too.
  HR_DEVICE u64 hash(u64 mask) {
    u64 hash = words[0] ^ 0x9e3779b97f4a7c15U;
    hash = stir(hash, hash >> 48);
    u32 zeros = 0;
    HR_UNROLL
    for (u32 i = 1; i < Words; ++i) {
      hash = stir(hash, is_address(i) ? hash_text(long_string(words + i - 1)) : words[i]);
      if constexpr (flags_zeros) zeros |= u32{words[i] == 0} << (i - 1);
    }
    hash *= 0xc4ceb9fe1a85ec53U;
    hash = (hash ^ (hash >> 32)) & mask;
    words[0] |= (u64{zeros} << tag_bits) | (hash >> tag_bits) | tag_bit;
    return hash;
  }

  // For a key whose earlier words are the same as these.
  [[nodiscard]] HR_DEVICE bool agrees(u32 word, u64 other) const {
    return words[word] == other ||
           (is_address(word) && is_text_at(long_string(words + word - 1), other));
  }

  [[nodiscard]] HR_DEVICE bool matches(const u64* other) const {
    u64 differs = 0;
    HR_UNROLL
    for (u32 i = 0; i < Words; ++i) differs |= words[i] ^ other[i];
    if (differs == 0 || Strings == 0) return differs == 0;
    bool same = true;
    HR_UNROLL
    for (u32 i = 0; i < Words; ++i) same = same && agrees(i, other[i]);
    return same;
  }

  // Tries to make this the key of a slot whose word 0 was `head`. Each word is set once, by
  // whoever comes first among the rows that agree on all before it, so nobody waits and there are
  // no fences. Word 0 says which words stay zero. A longer key is quicker to write under a lock.
  [[nodiscard]] HR_DEVICE Claim claim(u64* slot, u64 head) const {
    if constexpr (!flags_zeros) return claim_with_lock(slot);
    u64 held[Words] = {head};
    HR_UNROLL
    for (u32 i = 1; i < Words; ++i) held[i] = head == empty_slot ? 0 : atomic_load(slot + i);
    bool wrote = false;
    HR_UNROLL
    for (u32 i = 0; i < Words; ++i) {
      if (words[i] == 0) continue;
      if (held[i] == 0) held[i] = atomic_compare_swap(slot + i, u64{0}, words[i]);
      wrote = held[i] == 0;
      if (!wrote && !agrees(i, held[i])) return Claim::taken;
    }
    return wrote ? Claim::created : Claim::found;
  }

  [[nodiscard]] HR_DEVICE Claim claim_with_lock(u64* slot) const {
    const u64 head = load_acquire(slot);
    if (head > busy_slot) return matches(slot) ? Claim::found : Claim::taken;
    if (head == busy_slot || atomic_compare_swap(slot, empty_slot, busy_slot) != empty_slot) {
      return Claim::busy;
    }
    write_after_tag(slot);
    store_release(slot, words[0]);
    return Claim::created;
  }

  HR_DEVICE void write_after_tag(u64* slot) const {
    HR_UNROLL
    for (u32 i = 1; i < Words; ++i) slot[i] = words[i];
  }
};

}  // namespace headrace::generated
