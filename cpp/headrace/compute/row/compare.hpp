// Comparisons and other tests of values, all in Polars' total order.
#pragma once

#include "headrace/compute/row/number.hpp"
#include "headrace/compute/row/order.hpp"

namespace headrace::row {

template <class Bool, class T>
HR_DEVICE Value<Bool> equal(Value<T> a, Value<T> b) {
  return {total_equal(a.value, b.value), a.valid && b.valid};
}

template <class Bool, class T>
HR_DEVICE Value<Bool> not_equal(Value<T> a, Value<T> b) {
  return {!total_equal(a.value, b.value), a.valid && b.valid};
}

template <class Bool, class T>
HR_DEVICE Value<Bool> less(Value<T> a, Value<T> b) {
  return {total_less(a.value, b.value), a.valid && b.valid};
}

template <class Bool, class T>
HR_DEVICE Value<Bool> less_equal(Value<T> a, Value<T> b) {
  return {!total_less(b.value, a.value), a.valid && b.valid};
}

// Null is a value like any other.
template <class Bool, class T>
HR_DEVICE Value<Bool> equal_missing(Value<T> a, Value<T> b) {
  return {a.valid == b.valid && (!a.valid || total_equal(a.value, b.value)), true};
}

// `list` ascends. The search takes the same number of steps in every thread.
template <class Bool, class T>
HR_DEVICE Value<Bool> is_in(Value<T> a, List<T> list) {
  if (list.size == 0) return {false, a.valid};
  const T* candidate = list.values;
  for (u64 size = list.size; size > 1; size -= size / 2) {
    if (!total_less(a.value, candidate[size / 2])) candidate += size / 2;
  }
  return {total_equal(a.value, *candidate), a.valid};
}

template <class Bool, class T>
HR_DEVICE Value<Bool> is_null(Value<T> a) {
  return {!a.valid, true};
}

template <class Bool, class T>
HR_DEVICE Value<Bool> is_not_null(Value<T> a) {
  return {a.valid, true};
}

template <class Bool, class Float>
HR_DEVICE Value<Bool> is_nan(Value<Float> a) {
  return {is_not_a_number(a.value), a.valid};
}

template <class Bool, class Float>
HR_DEVICE Value<Bool> is_finite(Value<Float> a) {
  return {finite(a.value), a.valid};
}

template <class Bool, class Float>
HR_DEVICE Value<Bool> is_infinite(Value<Float> a) {
  return {a.value == a.value && !finite(a.value), a.valid};
}

}  // namespace headrace::row
