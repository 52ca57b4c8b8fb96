// Casts between booleans, integers and floats. A value that does not fit becomes null, and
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
  if (result.valid || a.value != a.value) return {result.value, a.valid};
  return {a.value < 0 ? static_cast<Integer>(smallest<Integer>)
                      : static_cast<Integer>(largest<Integer>),
          a.valid};
}

}  // namespace headrace::row
