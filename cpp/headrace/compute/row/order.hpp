// Polars' total order, which comparisons, sorts and group keys share: NaN equals itself and is
// greater than every number, -0.0 equals 0.0, and text is ordered by its bytes.
#pragma once

#include "headrace/compute/row/value.hpp"

namespace headrace::row {

template <class T>
HR_DEVICE bool total_equal(T a, T b) {
  if constexpr (is_float<T>) return a == b || (a != a && b != b);
  return a == b;
}

template <class T>
HR_DEVICE bool total_less(T a, T b) {
  if constexpr (is_float<T>) return a == a && !(a >= b);
  return a < b;
}

HR_DEVICE bool same_bytes(const u8* a, const u8* b, u32 size) {
  for (u32 i = 0; i < size; ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

// Negative, zero or positive, as memcmp is.
HR_DEVICE int compare_text(Text a, Text b) {
  const u32 common = lesser(a.size, b.size);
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
