// Functions of one row's list. A thread goes through a whole list, however long it is. An argument
// without a name is a `no_item`. To compare nested elements, pass a list of their sort keys.
#pragma once

#include "headrace/compute/row/items.hpp"
#include "headrace/compute/row/number.hpp"

namespace headrace::row {

// A negative index counts from the end.
template <class Index>
HR_DEVICE Value<Index> index_within(Value<i64> index, Value<i64> count) {
  const bool valid = index.valid && count.valid;
  if (!valid || index.value >= count.value || index.value < -count.value) return {};
  return {index.value < 0 ? index.value + count.value : index.value, true};
}

// The length of a range, which stops at the largest Int64. A step of zero makes it null.
template <class Count>
HR_DEVICE Value<Count> range_length(Value<i64> start, Value<i64> end, Value<i64> step) {
  if (!start.valid || !end.valid || !step.valid || step.value == 0) return {};
  if (step.value > 0 ? end.value <= start.value : end.value >= start.value) return {0, true};
  const u64 distance = wrapping(greater(start.value, end.value)) - lesser(start.value, end.value);
  const u64 steps = (distance - 1) / magnitude(step.value);
  return {static_cast<Count>(lesser<u64>(steps, largest<i64> - 1) + 1), true};
}

template <class Nested, class T, class... Lists>
HR_DEVICE Value<Nested> concat_items(Arena arena, Value<T> /*type*/, Lists... lists) {
  const Value<Text> all[] = {lists...};
  return build_items<T>(arena, (lists.valid && ...), [&](ItemWriter<T>& out) {
    HR_NO_UNROLL
    for (const Value<Text>& list : all) {
      const Items<T> items(list);
      for (u32 i = 0; i < items.count; ++i) out.add(items[i]);
    }
  });
}

// A null or negative length reaches the end. What lies before the list's start uses up length too.
template <class Nested, class T>
HR_DEVICE Value<Nested> slice_items(Arena arena, Value<Text> list, Value<T> /*type*/,
                                    Value<i64> offset, Value<i64> length) {
  const Items<T> items(list);
  const i128 start = i128{offset.value} + (offset.value < 0 ? items.count : 0);
  const i128 stop = start + (length.valid ? wrapping(length.value) : ~u64{0});
  const auto first = static_cast<u32>(lesser<i128>(greater<i128>(start, 0), items.count));
  const auto end = static_cast<u32>(lesser<i128>(greater<i128>(stop, 0), items.count));
  const bool valid = list.valid && offset.valid;
  if constexpr (is_same<T, Text>) {
    return build_items<T>(arena, valid, [&](ItemWriter<T>& out) {
      for (u32 i = first; i < end; ++i) out.add(items[i]);
    });
  } else {
    constexpr u32 stride = 1 + sizeof(T);
    return {{list.value.bytes + (first * stride), (end - first) * stride}, valid};
  }
}

template <class Nested, class T>
HR_DEVICE Value<Nested> drop_null_items(Arena arena, Value<Text> list, Value<T> /*type*/) {
  const Items<T> items(list);
  return build_items<T>(arena, list.valid, [&](ItemWriter<T>& out) {
    for (u32 i = 0; i < items.count; ++i) {
      if (items[i].valid) out.add(items[i]);
    }
  });
}

template <class T>
HR_DEVICE bool same_item(Value<T> a, Value<T> b) {
  return a.valid == b.valid && (!a.valid || total_equal(a.value, b.value));
}

// Here a null equals a null.
template <class Count, class T>
HR_DEVICE Value<Count> count_item(Value<Text> list, Value<T> wanted) {
  const Items<T> items(list);
  Count count = 0;
  for (u32 i = 0; i < items.count; ++i) count += Count{same_item(items[i], wanted)};
  return {count, list.valid};
}

template <class Bool, class T>
HR_DEVICE Value<Bool> has_item(Value<Text> list, Value<T> wanted) {
  const Items<T> items(list);
  for (u32 i = 0; i < items.count; ++i) {
    if (same_item(items[i], wanted)) return {true, true};
  }
  return {false, list.valid};
}

// The list ascends, with its nulls first.
template <class Bool, class T>
HR_DEVICE Value<Bool> has_sorted_item(Value<Text> list, Value<T> wanted) {
  const Items<T> items(list);
  if (items.count == 0) return {false, list.valid};
  u32 candidate = 0;
  for (u32 size = items.count; size > 1 && wanted.valid; size -= size / 2) {
    const Value<T> item = items[candidate + (size / 2)];
    if (!item.valid || !total_less(wanted.value, item.value)) candidate += size / 2;
  }
  return {same_item(items[candidate], wanted), true};
}

// Integers wrap. Floats add up in 64 bits.
template <class Sum, class T>
HR_DEVICE Value<Sum> sum_items(Value<Text> list, Value<T> /*type*/) {
  const Items<T> items(list);
  if constexpr (is_float<Sum>) {
    f64 sum = 0;
    for (u32 i = 0; i < items.count; ++i) sum += to_float<f64>(items[i].value);
    return {static_cast<Sum>(sum), list.valid};
  } else {
    auto sum = wrapping(Sum{0});
    for (u32 i = 0; i < items.count; ++i) sum += wrapping(static_cast<Sum>(items[i].value));
    return {static_cast<Sum>(sum), list.valid};
  }
}

template <class Float, class T>
HR_DEVICE Value<Float> mean_of_items(Value<Text> list, Value<T> type) {
  const u32 count = Items<T>(list).count - count_item<u32>(list, type).value;
  return {static_cast<Float>(sum_items<f64>(list, type).value / greater(count, 1U)), count > 0};
}

template <class Float, int is_root, class T>
HR_DEVICE Value<Float> variance_of_items(Value<Text> list, Value<T> type, Value<i64> ddof) {
  const Items<T> items(list);
  const f64 mean = mean_of_items<f64>(list, type).value;
  f64 squares = 0;
  i64 freedom = -ddof.value;
  for (u32 i = 0; i < items.count; ++i) {
    if (!items[i].valid) continue;
    const f64 distance = to_float<f64>(items[i].value) - mean;
    squares += distance * distance;
    ++freedom;
  }
  const f64 variance = squares / static_cast<f64>(greater<i64>(freedom, 1));
#ifdef __CUDACC__
  return {static_cast<Float>(is_root != 0 ? ::sqrt(variance) : variance), freedom > 0};
#else
  return {static_cast<Float>(is_root != 0 ? __builtin_sqrt(variance) : variance), freedom > 0};
#endif
}

// The first least or greatest element. NaN wins only if there is no number.
template <class Index, int is_max, class T>
HR_DEVICE Value<Index> index_of_extreme_item(Value<Text> list, Value<T> best) {
  const Items<T> items(list);
  Index found = 0;
  for (u32 i = 0; i < items.count; ++i) {
    const Value<T> item = items[i];
    if (!item.valid) continue;
    bool wins = !best.valid || (is_max != 0 ? total_less(best.value, item.value)
                                            : total_less(item.value, best.value));
    if constexpr (is_float<T>) {
      if (best.valid && is_not_a_number(item.value) != is_not_a_number(best.value)) {
        wins = is_not_a_number(best.value);
      }
    }
    if (wins) {
      best = item;
      found = i;
    }
  }
  return {found, best.valid};
}

// A heapsort of indexes, whose ties keep their order. `keys` has one element for each of the
// list's.
template <class Nested, int descending, int nulls_last, class T, class Key>
HR_DEVICE Value<Nested> sort_items(Arena arena, Value<Text> list, Value<T> /*type*/,
                                   Value<Text> keys, Value<Key> /*type*/) {
  const Items<T> items(list);
  const Items<Key> by(keys);
  if (items.count < 2) return list;
  const u8* scratch = arena.take((u64{items.count} + 1) * sizeof(u32));
  if (scratch == nullptr || by.count != items.count) return {};
  auto* order = reinterpret_cast<u32*>(round_up<u64>(reinterpret_cast<u64>(scratch), sizeof(u32)));
  for (u32 i = 0; i < items.count; ++i) order[i] = i;

  const auto precedes = [&](u32 i, u32 j) {
    const Value<Key> a = by[i];
    const Value<Key> b = by[j];
    if (a.valid != b.valid) return a.valid == (nulls_last != 0);
    if (!a.valid || total_equal(a.value, b.value)) return i < j;
    return total_less(a.value, b.value) != (descending != 0);
  };
  HR_NO_UNROLL
  for (u32 unbuilt = items.count / 2, end = items.count; end > 1;) {
    u32 at = unbuilt > 0 ? unbuilt - 1 : 0;
    const u32 sinking = order[unbuilt > 0 ? --unbuilt : --end];
    if (end < items.count) order[end] = order[0];
    for (u32 child = (2 * at) + 1; child < end; at = child, child = (2 * at) + 1) {
      if (child + 1 < end && precedes(order[child], order[child + 1])) ++child;
      if (!precedes(sinking, order[child])) break;
      order[at] = order[child];
    }
    order[at] = sinking;
  }
  return build_items<T>(arena, true, [&](ItemWriter<T>& out) {
    for (u32 i = 0; i < items.count; ++i) out.add(items[order[i]]);
  });
}

}  // namespace headrace::row
