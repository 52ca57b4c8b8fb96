// Casts to booleans, integers and floats. A value that does not fit becomes null, and
// `require` turns that into the error of a strict cast.
#pragma once

#include "headrace/compute/row/number.hpp"

namespace headrace::row {

// The same storage under another logical type.
template <class T>
HR_DEVICE Value<T> retype(Value<T> a) {
  return a;
}

template <class Bool, class T>
HR_DEVICE Value<Bool> is_nonzero(Value<T> a) {
  return {a.value != 0, a.valid};
}

template <class Float, class T>
HR_DEVICE Value<Float> cast_to_float(Value<T> a) {
  return {to_float<Float>(a.value), a.valid};
}

// The nearest Float16, as a Float32. Adding a number that is 13 bits larger rounds the rest away.
template <class Float>
HR_DEVICE Value<Float> round_to_half(Value<f32> a) {
  constexpr u32 sign = 0x80000000;
  constexpr u32 exponent = 0x7F800000;
  constexpr u32 least_normal = (127 - 14) << 23;
  const u32 bits = bit_cast<u32>(a.value);
  const f32 size = bit_cast<f32>(bits & ~sign);
  if (is_not_a_number(size)) return a;
  u32 rounded = exponent;
  if (size < 65520) {
    const f32 larger = bit_cast<f32>(greater(bits & exponent, least_normal) + (13 << 23));
    rounded = bit_cast<u32>((size + larger) - larger);
  }
  return {bit_cast<f32>(rounded | (bits & sign)), a.valid};
}

template <class Integer, class T>
HR_DEVICE Value<Integer> wrap_integer(Value<T> a) {
  return {static_cast<Integer>(a.value), a.valid};
}

template <class Integer, class T>
HR_DEVICE Value<Integer> cast_integer(Value<T> a) {
  const auto result = static_cast<Integer>(a.value);
  return {result, a.valid && static_cast<i128>(result) == static_cast<i128>(a.value)};
}

template <class Integer, class Float>
HR_DEVICE Value<Integer> truncate_float(Value<Float> a) {
  const f64 x = whole<toward_zero>(a.value);
  const f64 end = two_to(8 * sizeof(Integer) - int{is_signed<Integer>});
  const bool fits = x < end && x >= (is_signed<Integer> ? -end : 0);
  return {to_integer<Integer>(fits ? x : 0), a.valid && fits};
}

// NaN becomes zero.
template <class Integer, class Float>
HR_DEVICE Value<Integer> saturate_float(Value<Float> a) {
  const Value<Integer> result = truncate_float<Integer>(Value<Float>{a.value, true});
  if (result.valid || is_not_a_number(a.value)) return {result.value, a.valid};
  return {a.value < 0 ? static_cast<Integer>(smallest<Integer>)
                      : static_cast<Integer>(largest<Integer>),
          a.valid};
}

// An optional sign and then only digits.
template <class Integer>
HR_DEVICE Value<Integer> parse_integer(Value<Text> a) {
  using Unsigned = decltype(wrapping(Integer{}));
  const Text text = a.value;
  if (!a.valid || text.size == 0) return {0, false};
  const bool negative = is_signed<Integer> && text.bytes[0] == '-';
  const u32 first = negative || text.bytes[0] == '+' ? 1 : 0;
  constexpr auto tenth_of_limit = static_cast<Unsigned>(largest<Integer> / 10);
  const u32 last_digit_of_limit = static_cast<u32>(largest<Integer> % 10) + u32{negative};
  Unsigned size = 0;
  for (u32 i = first; i < text.size; ++i) {
    const u32 digit = text.bytes[i] - u32{'0'};
    if (digit > 9 || size > tenth_of_limit) return {0, false};
    if (size == tenth_of_limit && digit > last_digit_of_limit) return {0, false};
    size = 10 * size + digit;
  }
  return {static_cast<Integer>(negative ? -size : size), text.size > first};
}

}  // namespace headrace::row
