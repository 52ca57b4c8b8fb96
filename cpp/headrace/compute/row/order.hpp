// Polars' total order, which comparisons, sorts and group keys share: NaN equals itself and is
// greater than every number, -0.0 equals 0.0, and text is ordered by its bytes.
#pragma once

#include "headrace/compute/row/value.hpp"

namespace headrace::row {

template <class T>
HR_DEVICE bool total_equal(T a, T b) {
  if constexpr (is_float<T>) return a == b || (is_not_a_number(a) && is_not_a_number(b));
  return a == b;
}

template <class T>
HR_DEVICE bool total_less(T a, T b) {
  if constexpr (is_float<T>) return !is_not_a_number(a) && !(a >= b);
  return a < b;
}

// Up to eight bytes from `offset`, which is below the size, with zeros past the text's end.
// It loads only aligned words that hold a byte of the text.
HR_DEVICE u64 word_of(Text text, u64 offset) {
  const u64 address = reinterpret_cast<u64>(text.bytes) + offset;
  const auto* words = reinterpret_cast<const u64*>(address / 8 * 8);
  const u64 skipped = address % 8;
  const u64 size = lesser<u64>(text.size - offset, 8);
  u64 word = words[0] >> (8 * skipped);
  if (skipped + size > 8) word |= words[1] << (64 - (8 * skipped));
  return word & (~u64{0} >> (64 - (8 * size)));
}

HR_DEVICE bool same_bytes(const u8* a, const u8* b, u32 size) {
  HR_NO_UNROLL
  for (u64 offset = 0; offset < size; offset += 8) {
    if (word_of({a, size}, offset) != word_of({b, size}, offset)) return false;
  }
  return true;
}

// Negative, zero or positive, as memcmp is.
HR_DEVICE int compare_text(Text a, Text b) {
  const u32 common = lesser(a.size, b.size);
  HR_NO_UNROLL
  for (u32 i = 0; i < common; ++i) {
    if (a.bytes[i] != b.bytes[i]) return a.bytes[i] - b.bytes[i];
  }
  return int{a.size > b.size} - int{a.size < b.size};
}

HR_DEVICE bool total_equal(Text a, Text b) {
  return a.size == b.size && same_bytes(a.bytes, b.bytes, a.size);
}

HR_DEVICE bool total_less(Text a, Text b) { return compare_text(a, b) < 0; }

}  // namespace headrace::row
