// Tables that come as list literals: from a value to its place, and from a place to its value.
#pragma once

#include "headrace/compute/row/order.hpp"
#include "headrace/compute/row/value.hpp"

namespace headrace::row {

// Null unless the value is in `list`, which ascends.
template <class Place, class T>
HR_DEVICE Value<Place> place_in_table(Value<T> a, List<T> list) {
  if (!a.valid || list.size == 0) return {};
  u64 place = 0;
  for (u64 size = list.size; size > 1; size -= size / 2) {
    if (!total_less(a.value, list.values[place + (size / 2)])) place += size / 2;
  }
  return {static_cast<Place>(place), total_equal(a.value, list.values[place])};
}

template <class T, class Place>
HR_DEVICE Value<T> table_entry(Value<Place> place, List<T> list) {
  if (!place.valid || static_cast<u64>(place.value) >= list.size) return {};
  return {list.values[place.value], true};
}

}  // namespace headrace::row
