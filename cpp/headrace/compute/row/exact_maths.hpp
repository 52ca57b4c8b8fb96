// Functions of numbers whose results are exact: signs, bits, integer powers and extremes.
#pragma once

#include "headrace/compute/row/number.hpp"
#include "headrace/compute/row/order.hpp"

namespace headrace::row {

// Zeros and NaN stay as they are.
template <class T>
HR_DEVICE Value<T> sign_of(Value<T> a) {
  if constexpr (is_signed<T>) {
    if (a.value < 0) return {-1, a.valid};
  }
  return {a.value > 0 ? T{1} : a.value, a.valid};
}

template <class Integer>
HR_DEVICE Value<Integer> integer_power(Value<Integer> base, Value<u32> exponent) {
  auto square = wrapping(base.value);
  decltype(square) result = 1;
  for (u32 bits = exponent.value; bits != 0; bits /= 2) {
    if (bits % 2 != 0) result *= square;
    square *= square;
  }
  return {static_cast<Integer>(result), base.valid && exponent.valid};
}

// Rounds toward zero. Null for a zero divisor; the one quotient that does not fit wraps.
template <class Integer>
HR_DEVICE Value<Integer> truncated_quotient(Value<Integer> a, Value<Integer> b) {
  if (b.value == 0) return {0, false};
  if constexpr (is_signed<Integer>) {
    if (b.value == -1) return {static_cast<Integer>(-wrapping(a.value)), a.valid && b.valid};
  }
  return {static_cast<Integer>(a.value / b.value), a.valid && b.valid};
}

// Halves round away from zero. Null if the result does not fit.
template <class Integer>
HR_DEVICE_NOINLINE Value<Integer> round_significant_integer(Value<Integer> a, Value<i32> digits) {
  const bool negative = static_cast<i128>(a.value) < 0;
  const u128 size = magnitude(static_cast<i128>(a.value));
  u128 unit = 1;
  int seen = 0;
  for (u128 rest = size; rest != 0; rest /= 10) {
    if (++seen > digits.value) unit *= 10;
  }
  const u128 rounded = (size + (unit / 2)) / unit * unit;
  return {static_cast<Integer>(with_sign(rounded, negative)),
          a.valid && rounded <= largest<Integer> + u128{negative}};
}

// Plans name these by their numbers.
enum BitPlace : int { bits_anywhere, leading_bits, trailing_bits };

// How many of a value's bits at that place equal `bit`. A Boolean has one.
template <class Count, int place, int bit, class T>
HR_DEVICE Value<Count> count_bits(Value<T> a) {
  constexpr int width = is_same<T, bool> ? 1 : 8 * sizeof(T);
  const auto bits = static_cast<u128>(a.value);
  const u128 others = (bit != 0 ? ~bits : bits) & ~u128{0} >> (128 - width);
  if constexpr (place == leading_bits) {
    return {static_cast<Count>(width - bit_length(others)), a.valid};
  } else if constexpr (place == trailing_bits) {
    return {static_cast<Count>(others == 0 ? width : bit_length(others & -others) - 1), a.valid};
  } else {
    int count = width;
    for (int shift = 0; shift < width; shift += 32) {
      count -= headrace::count_ones(static_cast<u32>(others >> shift));
    }
    return {static_cast<Count>(count), a.valid};
  }
}

template <class Result, class T>
HR_DEVICE Value<Result> reinterpret_bits(Value<T> a) {
  return {bit_cast<Result>(a.value), a.valid};
}

// Skips a null, and then a NaN.
template <class T, int wants_larger>
HR_DEVICE Value<T> extreme_of(Value<T> a, Value<T> b) {
  if (!a.valid || !b.valid) return a.valid ? a : b;
  if constexpr (is_float<T>) {
    if (is_not_a_number(a.value) || is_not_a_number(b.value)) {
      return is_not_a_number(a.value) ? b : a;
    }
  }
  return (wants_larger != 0 ? total_less(a.value, b.value) : total_less(b.value, a.value)) ? b : a;
}

template <class Bool, int nans_equal>
HR_DEVICE Value<Bool> is_close(Value<f64> a, Value<f64> b, Value<f64> absolute_tolerance,
                               Value<f64> relative_tolerance) {
  const bool valid = a.valid && b.valid;
  if (!finite(a.value) || !finite(b.value)) {
    return {nans_equal != 0 ? total_equal(a.value, b.value) : a.value == b.value, valid};
  }
  const f64 size = greater(greater(a.value, -a.value), greater(b.value, -b.value));
  const f64 distance = greater(a.value - b.value, b.value - a.value);
  return {distance <= greater(relative_tolerance.value * size, absolute_tolerance.value), valid};
}

// How many of the ascending `breaks` lie below `a`, or also at it.
template <class Count, int counts_equal, class T>
HR_DEVICE Value<Count> breaks_below(Value<T> a, List<T> breaks) {
  u64 first = 0;
  for (u64 end = breaks.size; first < end;) {
    const u64 middle = first + ((end - first) / 2);
    const T limit = breaks.values[middle];
    if (counts_equal != 0 ? !total_less(a.value, limit) : total_less(limit, a.value)) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return {static_cast<Count>(first), a.valid};
}

}  // namespace headrace::row
