// Three-valued logic, bitwise operations, and choices between values.
#pragma once

#include "headrace/compute/row/value.hpp"

namespace headrace::row {

HR_DEVICE bool holds(Value<bool> a) { return a.valid && a.value; }
HR_DEVICE bool fails(Value<bool> a) { return a.valid && !a.value; }

template <class Bool>
HR_DEVICE Value<Bool> both(Value<bool> a, Value<bool> b) {
  const bool yes = holds(a) && holds(b);
  return {yes, yes || fails(a) || fails(b)};
}

template <class Bool>
HR_DEVICE Value<Bool> either(Value<bool> a, Value<bool> b) {
  const bool yes = holds(a) || holds(b);
  return {yes, yes || (a.valid && b.valid)};
}

template <class Bool>
HR_DEVICE Value<Bool> is_not_true(Value<bool> a) {
  return {!holds(a), true};
}

template <class T>
HR_DEVICE Value<T> invert(Value<T> a) {
  if constexpr (is_same<T, bool>) {
    return {!a.value, a.valid};
  } else {
    return {static_cast<T>(~a.value), a.valid};
  }
}

template <class T>
HR_DEVICE Value<T> bitwise_and(Value<T> a, Value<T> b) {
  return {static_cast<T>(a.value & b.value), a.valid && b.valid};
}

template <class T>
HR_DEVICE Value<T> bitwise_or(Value<T> a, Value<T> b) {
  return {static_cast<T>(a.value | b.value), a.valid && b.valid};
}

template <class T>
HR_DEVICE Value<T> bitwise_xor(Value<T> a, Value<T> b) {
  return {static_cast<T>(a.value ^ b.value), a.valid && b.valid};
}

template <class T>
HR_DEVICE Value<T> choose(Value<bool> condition, Value<T> then, Value<T> otherwise) {
  return holds(condition) ? then : otherwise;
}

template <class T>
HR_DEVICE Value<T> fill_null(Value<T> a, Value<T> fill) {
  return a.valid ? a : fill;
}

// Null unless the condition is true.
template <class T>
HR_DEVICE Value<T> only_if(Value<T> a, Value<bool> condition) {
  return {a.value, a.valid && holds(condition)};
}

// Passes `result` on, and raises the fault if it is null although `source` was not.
template <class T, class Source>
HR_DEVICE Value<T> require(Fault fault, Value<Source> source, Value<T> result) {
  if (source.valid && !result.valid) fault.raise();
  return result;
}

}  // namespace headrace::row
