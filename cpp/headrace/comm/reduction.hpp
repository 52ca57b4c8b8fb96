// How an all-reduce combines two 64-bit words, on the host and in kernels.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::comm {

// Of signed integers, whose sums wrap, except for `float_sum`, which adds doubles.
enum class Reduction : u8 { sum, min, max, bit_or, bit_and, float_sum };

HR_HOST_DEVICE i64 reduce(Reduction reduction, i64 left, i64 right) {
  switch (reduction) {
    case Reduction::sum: return static_cast<i64>(static_cast<u64>(left) + static_cast<u64>(right));
    case Reduction::min: return lesser(left, right);
    case Reduction::max: return greater(left, right);
    case Reduction::bit_or: return left | right;
    case Reduction::bit_and: return left & right;
    case Reduction::float_sum: break;
  }
  return bit_cast<i64>(bit_cast<f64>(left) + bit_cast<f64>(right));
}

}  // namespace headrace::comm
