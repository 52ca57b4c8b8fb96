// Reads and builds the items of List, Array and Struct values, which are laid out as
// column/item_layout.hpp describes. To row functions each such value is a Text.
#pragma once

#include "headrace/column/item_layout.hpp"
#include "headrace/compute/row/arena.hpp"

namespace headrace::row {

template <class T>
HR_DEVICE T value_in(Text bytes) {
  if constexpr (is_same<T, Text>) {
    return bytes;
  } else if constexpr (is_same<T, i128>) {
    return static_cast<T>((u128{word_of(bytes, 8)} << 64) | word_of(bytes, 0));
  } else if constexpr (is_same<T, f64>) {
    return bit_cast<f64>(word_of(bytes, 0));
  } else if constexpr (is_same<T, f32>) {
    return bit_cast<f32>(static_cast<u32>(word_of(bytes, 0)));
  } else {
    return static_cast<T>(word_of(bytes, 0));
  }
}

// A List's or an Array's elements. With Text, also the bytes of a Struct's fields.
template <class T>
struct Items {
  Text whole;
  u32 count;

  // A null has no items.
  HR_DEVICE explicit Items(Value<Text> value) : whole(value.value), count(0) {
    if (!value.valid || whole.size == 0) return;
    count = is_same<T, Text> ? (entry(0) & ~null_item) / item_entry_bytes
                             : whole.size / u32{1 + sizeof(T)};
  }

  HR_DEVICE Value<T> operator[](u32 index) const {
    if constexpr (is_same<T, Text>) {
      const u32 start = entry(index);
      const u32 end = index + 1 == count ? whole.size : entry(index + 1) & ~null_item;
      const u32 offset = start & ~null_item;
      return {{whole.bytes + offset, end - offset}, start == offset};
    } else {
      const u8* item = whole.bytes + (index * (1 + sizeof(T)));
      return {value_in<T>({item + 1, sizeof(T)}), *item != 0};
    }
  }

  // Null outside the items.
  [[nodiscard]] HR_DEVICE Value<T> at(i64 index) const {
    return index >= 0 && index < count ? (*this)[static_cast<u32>(index)] : Value<T>{};
  }

 private:
  [[nodiscard]] HR_DEVICE u32 entry(u32 index) const {
    return value_in<u32>({whole.bytes + (index * item_entry_bytes), item_entry_bytes});
  }
};

// Appends items, or only measures them while it has no bytes. It never writes past its capacity,
// although an item that is itself made in the arena may change once that has run out.
template <class T>
struct ItemWriter {
  u8* bytes;
  u64 capacity;
  u64 count;
  u64 size;  // Without the table while measuring.

  // Where T is Text, an item may have any type.
  template <class Item>
  HR_DEVICE void add(Value<Item> item) {
    u64 length = 1 + sizeof(T);
    if constexpr (is_same<Item, Text>) {
      length = item.valid ? item.value.size : 0;
    } else if constexpr (is_same<T, Text>) {
      length = item.valid ? sizeof(Item) : 0;
    }
    if (bytes != nullptr && size + length <= capacity) write(item);
    size += length;
    ++count;
  }

 private:
  template <class Item>
  HR_DEVICE void write(Value<Item> item) const {
    if constexpr (is_same<T, Text>) {
      const u32 entry = static_cast<u32>(size) | (item.valid ? 0 : null_item);
      if ((count + 1) * item_entry_bytes > capacity) return;
      copy_bytes(bytes + (count * item_entry_bytes), &entry, sizeof(entry));
      if (!item.valid) return;
      if constexpr (is_same<Item, Text>) {
        copy_text(bytes + size, item.value);
      } else {
        copy_bytes(bytes + size, &item.value, sizeof(Item));
      }
    } else {
      const T value = item.valid ? item.value : T{};
      bytes[size] = item.valid;
      copy_bytes(bytes + size + 1, &value, sizeof(T));
    }
  }
};

// Unless the result is null, `produce(ItemWriter<T>&)` runs twice: to measure, and then to write.
template <class T, class Produce>
HR_DEVICE Value<Text> build_items(Arena arena, bool valid, Produce produce) {
  ItemWriter<T> out{nullptr, 0, 0, 0};
  u64 count = 0;
  HR_NO_UNROLL
  for (int pass = 0; valid && pass < 2; ++pass) {
    produce(out);
    if (pass == 0) {
      count = out.count;
      const u64 table = is_same<T, Text> ? count * item_entry_bytes : 0;
      out = {arena.take(table + out.size), table + out.size, 0, table};
      valid = out.bytes != nullptr;
    }
  }
  valid = valid && out.count == count && out.size == out.capacity;
  return {{out.bytes, valid ? static_cast<u32>(out.size) : 0}, valid};
}

// Tells a function the type of a list's elements.
template <class T>
HR_DEVICE Value<T> no_item() {
  return {};
}

// Stands for the index inside `tabulate_items`, and is null elsewhere. Each loop has its own
// number.
template <class Index, int number>
HR_DEVICE Value<Index> item_index() {
  return {};
}

// The list of `element(index)` for each index below `count`. Generated code makes that function
// from the instructions between an `item_index` and the element.
template <class Nested, class Element>
HR_DEVICE Value<Nested> tabulate_items(Arena arena, Value<i64> count, Element element) {
  using T = decltype(element(Value<i64>{}).value);
  const i64 size = lesser<i64>(greater<i64>(count.value, 0), largest_nested_value);
  return build_items<T>(arena, count.valid, [&](ItemWriter<T>& out) {
    const u64 least_bytes = size * (is_same<T, Text> ? item_entry_bytes : 1 + sizeof(T));
    if (out.bytes == nullptr && (!is_same<T, Text> || least_bytes > largest_nested_value)) {
      out.count = size;
      out.size = least_bytes;
      return;
    }
    HR_NO_UNROLL
    for (i64 i = 0; i < size && out.size <= largest_nested_value; ++i) {
      out.add(element(Value<i64>{i, true}));
    }
  });
}

template <class Count, class T>
HR_DEVICE Value<Count> item_count(Value<Text> list, Value<T> /*type*/) {
  return {static_cast<Count>(Items<T>(list).count), list.valid};
}

// Null outside the list.
template <class T>
HR_DEVICE Value<T> item_at(Value<Text> list, Value<i64> index) {
  return Items<T>(list).at(index.valid ? index.value : -1);
}

template <class Nested, class T, class... More>
HR_DEVICE Value<Nested> list_of_items(Arena arena, Value<T> first, More... more) {
  return build_items<T>(arena, true, [&](ItemWriter<T>& out) {
    out.add(first);
    (out.add(more), ...);
  });
}

template <class Nested, class... Fields>
HR_DEVICE Value<Nested> struct_of_items(Arena arena, Fields... fields) {
  return build_items<Text>(arena, true, [&](ItemWriter<Text>& out) { (out.add(fields), ...); });
}

template <class T, int index>
HR_DEVICE Value<T> field_item(Value<Text> record) {
  const Value<Text> field = Items<Text>(record).at(index);
  return field.valid ? Value<T>{value_in<T>(field.value), true} : Value<T>{};
}

}  // namespace headrace::row
