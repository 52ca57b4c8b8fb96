// Arithmetic on integers and floats. Integers wrap, and dividing one by zero gives null.
#pragma once

#include "headrace/compute/row/number.hpp"

namespace headrace::row {

template <class T>
HR_DEVICE Value<T> add(Value<T> a, Value<T> b) {
  return {static_cast<T>(wrapping(a.value) + wrapping(b.value)), a.valid && b.valid};
}

template <class T>
HR_DEVICE Value<T> subtract(Value<T> a, Value<T> b) {
  return {static_cast<T>(wrapping(a.value) - wrapping(b.value)), a.valid && b.valid};
}

template <class T>
HR_DEVICE Value<T> multiply(Value<T> a, Value<T> b) {
  return {static_cast<T>(wrapping(a.value) * wrapping(b.value)), a.valid && b.valid};
}

template <class Float>
HR_DEVICE Value<Float> divide(Value<Float> a, Value<Float> b) {
  return {a.value / b.value, a.valid && b.valid};
}

// Polars skips the addition of a zero scalar, which keeps the sign of -0.0.
template <class Float>
HR_DEVICE Value<Float> add_scalar(Value<Float> a, Value<Float> scalar) {
  return {scalar.value == 0 ? a.value : a.value + scalar.value, a.valid && scalar.valid};
}

template <class T>
HR_DEVICE Value<T> negate(Value<T> a) {
  return {static_cast<T>(-wrapping(a.value)), a.valid};
}

template <class T>
HR_DEVICE Value<T> absolute(Value<T> a) {
  if constexpr (is_float<T>) {
    if (a.value == 0) return {0, a.valid};
  }
  return a.value < 0 ? negate(a) : a;
}

template <class Integer>
HR_DEVICE Value<Integer> floor_divide(Value<Integer> a, Value<Integer> b) {
  if (b.value == 0) return {0, false};
  if constexpr (is_signed<Integer>) {
    if (b.value == -1) return {negate(a).value, a.valid && b.valid};
    const auto quotient = static_cast<Integer>(a.value / b.value);
    const bool rounded_up = quotient * b.value != a.value && (a.value < 0) != (b.value < 0);
    return {static_cast<Integer>(quotient - int{rounded_up}), a.valid && b.valid};
  } else {
    return {static_cast<Integer>(a.value / b.value), a.valid && b.valid};
  }
}

template <class Float, int rounding>
HR_DEVICE Value<Float> round_whole(Value<Float> a) {
  return {static_cast<Float>(whole<rounding>(a.value)), a.valid};
}

// Rounds to a multiple of 1 / `factor`, unless that overflows.
template <class Float, int rounding>
HR_DEVICE Value<Float> round_fraction(Value<Float> a, Value<f64> factor) {
  const auto rounded = static_cast<Float>(whole<rounding>(a.value * factor.value) / factor.value);
  return {finite(rounded) ? rounded : a.value, a.valid};
}

// A null or NaN bound is no bound. Where the bounds cross, a value below `low` becomes `low`.
template <class T>
HR_DEVICE Value<T> clip(Value<T> a, Value<T> low, Value<T> high) {
  if (low.valid && a.value < low.value) return {low.value, a.valid};
  if (high.valid && a.value > high.value) return {high.value, a.valid};
  return a;
}

}  // namespace headrace::row
