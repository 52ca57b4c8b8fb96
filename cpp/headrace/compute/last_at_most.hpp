// A binary search for kernels.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace {

// The last of `count` ascending values that is at most `wanted`, or else the first.
template <class T>
HR_DEVICE i64 last_at_most(const T* values, i64 count, T wanted) {
  i64 found = 0;
  for (; count > 1; count -= count / 2) {
    if (values[found + (count / 2)] <= wanted) found += count / 2;
  }
  return found;
}

}  // namespace headrace
