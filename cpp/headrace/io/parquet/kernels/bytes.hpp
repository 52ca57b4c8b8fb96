// Reading bits, varints and text at any alignment.
// A load touches only the aligned words that hold a wanted bit.
#pragma once

#include "headrace/device/bits.hpp"
#include "headrace/device/portable.hpp"

namespace headrace::parquet {

// The `width` bits (1 to all of a Word's) that start `first_bit` bits after `bytes`.
template <class Word>
HR_DEVICE Word load_bits(const u8* bytes, u32 first_bit, u32 width) {
  constexpr u32 word_bits = 8 * sizeof(Word);
  const auto misalignment = static_cast<u32>(reinterpret_cast<u64>(bytes) % sizeof(Word));
  const auto* words = reinterpret_cast<const Word*>(bytes - misalignment);
  const u32 bit = first_bit + 8 * misalignment;
  const Word low = words[bit / word_bits];
  const Word high = words[(bit + width - 1) / word_bits];
  const u32 shift = bit % word_bits;
  const Word mask = ~Word{0} >> (word_bits - width);
  if constexpr (sizeof(Word) == sizeof(u32)) return funnel_right(low, high, shift) & mask;
  return (low >> shift | high << 1 << (word_bits - 1 - shift)) & mask;
}

template <class Word>
HR_DEVICE Word load_little_endian(const u8* bytes, u32 size = sizeof(Word)) {
  return load_bits<Word>(bytes, 0, 8 * size);
}

// A signed integer of 1 to 8 bytes.
HR_DEVICE i64 load_big_endian(const u8* bytes, u32 size) {
  const u64 bits = load_little_endian<u64>(bytes, size);
  const u64 swapped =
      u64{swap_bytes(static_cast<u32>(bits))} << 32 | swap_bytes(static_cast<u32>(bits >> 32));
  return static_cast<i64>(swapped) >> (64 - 8 * size);
}

// A position in bytes, which never passes their end.
struct ByteCursor {
  const u8* bytes;
  u32 size;
  u32 offset = 0;

  [[nodiscard]] HR_DEVICE u32 left() const { return size - offset; }
  HR_DEVICE void advance_at_most(u64 count) {
    offset += static_cast<u32>(lesser<u64>(count, left()));
  }

  HR_DEVICE bool read_varint(u64& value) {
    value = 0;
    HR_NO_UNROLL
    for (u32 shift = 0; shift < 64 && offset < size; shift += 7) {
      const u8 byte = bytes[offset++];
      value |= u64{byte & 0x7fU} << shift;
      if (byte < 0x80) return true;
    }
    return false;
  }

  HR_DEVICE bool read_zigzag(u64& value) {
    const bool is_whole = read_varint(value);
    value = value >> 1 ^ (0 - (value & 1));
    return is_whole;
  }
};

// The size of the well-formed sequence of two to four bytes that starts `text`, or 0.
HR_DEVICE u32 multibyte_character_size(const u8* text, u32 left) {
  const u8 lead = text[0];
  const u32 size = lead >= 0xf0 ? 4 : (lead >= 0xe0 ? 3 : 2);
  if (lead < 0xc2 || lead > 0xf4 || size > left) return 0;
  // The second byte's range rules out overlong forms, surrogates and what lies beyond U+10FFFF.
  const u8 least = lead == 0xe0 ? 0xa0 : (lead == 0xf0 ? 0x90 : 0x80);
  const u8 most = lead == 0xed ? 0x9f : (lead == 0xf4 ? 0x8f : 0xbf);
  if (text[1] < least || text[1] > most) return 0;
  for (u32 i = 2; i < size; ++i) {
    if ((text[i] & 0xc0) != 0x80) return 0;
  }
  return size;
}

HR_DEVICE bool is_utf8(const u8* text, u32 size) {
  for (u32 offset = 0; offset < size;) {
    u32 step = lesser(size - offset, 8U);
    if ((load_little_endian<u64>(text + offset, step) & 0x8080'8080'8080'8080U) != 0) {
      step = text[offset] < 0x80 ? 1 : multibyte_character_size(text + offset, size - offset);
      if (step == 0) return false;
    }
    offset += step;
  }
  return true;
}

}  // namespace headrace::parquet
