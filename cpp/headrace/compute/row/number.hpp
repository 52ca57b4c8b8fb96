// What row functions need to know of numbers, since they cannot use the standard library.
// Every helper is defined for every input, because the value of a null can be anything.
#pragma once

#include "headrace/compute/row/value.hpp"
#include "headrace/device/bits.hpp"

namespace headrace::row {

template <class T>
inline constexpr bool is_signed = T(-1) < T(0);

template <class T>
inline constexpr u128 largest = ~u128{0} >> (128 - 8 * sizeof(T) + int{is_signed<T>});
template <class T>
inline constexpr i128 smallest = is_signed<T> ? -static_cast<i128>(largest<T>) - 1 : 0;

template <int exponent>
inline constexpr u128 ten_to = 10 * ten_to<exponent - 1>;
template <>
inline constexpr u128 ten_to<0> = 1;

// The unsigned type in which T's arithmetic wraps, with no promotion to int. Floats stay floats.
template <class T>
HR_DEVICE auto wrapping(T x) {
  if constexpr (is_float<T>) {
    return x;
  } else if constexpr (sizeof(T) <= 4) {
    return static_cast<u32>(x);
  } else if constexpr (sizeof(T) == 8) {
    return static_cast<u64>(x);
  } else {
    return static_cast<u128>(x);
  }
}

HR_DEVICE bool fits_i64(i128 x) { return x == static_cast<i64>(x); }
HR_DEVICE bool fits_u64(u128 x) { return (x >> 64) == 0; }
HR_DEVICE u64 magnitude(i64 x) { return x < 0 ? -wrapping(x) : wrapping(x); }
HR_DEVICE u128 magnitude(i128 x) { return x < 0 ? -wrapping(x) : wrapping(x); }
HR_DEVICE i128 with_sign(u128 size, bool negative) {
  return static_cast<i128>(negative ? -size : size);
}

HR_DEVICE int bit_length(u128 x) {
  if (fits_u64(x)) return 64 - leading_zeros(static_cast<u64>(x));
  return 128 - leading_zeros(static_cast<u64>(x >> 64));
}

HR_DEVICE f64 two_to(int exponent) {
  return bit_cast<f64>(static_cast<u64>(1023 + exponent) << 52);
}

// The float nearest to x * 2^exponent. An `inexact` x stands for a little more, and has 64 bits or
// more. Whatever is shifted out survives in the lowest bit, so there is only one rounding.
template <class Float>
HR_DEVICE_NOINLINE Float nearest_float(u128 x, int exponent, bool inexact) {
  const int shift = greater(bit_length(x) - 64, 0);
  const u64 top = static_cast<u64>(x >> shift);
  const u64 sticky = inexact || (u128{top} << shift) != x ? 1 : 0;
  return static_cast<Float>(static_cast<Float>(top | sticky) * two_to(exponent + shift));
}

template <class Float, class T>
HR_DEVICE Float to_float(T x) {
  if constexpr (is_same<T, i128>) {
    if (fits_i64(x)) return static_cast<Float>(static_cast<i64>(x));
    const auto size = nearest_float<Float>(magnitude(x), 0, false);
    return x < 0 ? -size : size;
  } else {
    return static_cast<Float>(x);
  }
}

// `x` is a whole number that Integer can hold.
template <class Integer>
HR_DEVICE Integer to_integer(f64 x) {
  if constexpr (is_same<Integer, i128>) {
    const f64 size = x < 0 ? -x : x;
    const auto high = static_cast<u64>(size * 0x1p-64);
    const auto low = static_cast<u64>(size - static_cast<f64>(high) * 0x1p64);
    return with_sign(u128{high} << 64 | low, x < 0);
  } else {
    return static_cast<Integer>(x);
  }
}

// Plans name a rounding by its number.
enum Rounding : int { half_to_even, half_away_from_zero, toward_zero, downward, upward };

template <int rounding>
HR_DEVICE f64 whole(f64 x) {
#ifdef __CUDACC__
  if constexpr (rounding == half_to_even) return ::rint(x);
  if constexpr (rounding == half_away_from_zero) return ::round(x);
  if constexpr (rounding == toward_zero) return ::trunc(x);
  return rounding == downward ? ::floor(x) : ::ceil(x);
#else
  if constexpr (rounding == half_to_even) return __builtin_rint(x);
  if constexpr (rounding == half_away_from_zero) return __builtin_round(x);
  if constexpr (rounding == toward_zero) return __builtin_trunc(x);
  return rounding == downward ? __builtin_floor(x) : __builtin_ceil(x);
#endif
}

// With one rounding.
HR_DEVICE f64 multiply_and_add(f64 a, f64 b, f64 c) {
#ifdef __CUDACC__
  return __fma_rn(a, b, c);
#else
  return __builtin_fma(a, b, c);
#endif
}

template <class T>
HR_DEVICE bool finite(T x) {
  return x - x == 0;  // NOLINT(misc-redundant-expression)
}

}  // namespace headrace::row
