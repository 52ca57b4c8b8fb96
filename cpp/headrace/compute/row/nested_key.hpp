// The sort key of a nested value: bytes that compare as Polars compares the values. Items compare
// in turn, a null is the least, and a list comes before any that continues it.
#pragma once

#include "headrace/compute/row/items.hpp"
#include "headrace/compute/row/number.hpp"

namespace headrace::row {

// Generated code spells out a value's type with these, and with Text for a string.
template <class Element>
struct ListShape {};
template <class... Fields>
struct StructShape {};

enum KeyTag : u8 { key_ends, key_of_null, key_of_value };

template <class T>
HR_DEVICE void add_big_endian(Builder& out, T bits, int bytes) {
  HR_NO_UNROLL
  for (int i = bytes - 1; i >= 0; --i) out.add(static_cast<u8>(bits >> (8 * i)));
}

template <class T>
struct KeyOf {
  using Item = T;

  static HR_DEVICE void add(Builder& out, T value) {
    if constexpr (is_float<T>) {
      const f64 number = value == 0 ? 0 : value;
      const u64 bits = bit_cast<u64>(number);
      const u64 ordered = number < 0 ? ~bits : bits | (u64{1} << 63);
      add_big_endian(out, is_not_a_number(value) ? ~u64{0} : ordered, sizeof(u64));
    } else if constexpr (is_same<T, bool>) {
      out.add(u8{value});
    } else {
      const auto sign = static_cast<decltype(wrapping(value))>(is_signed<T>) << (8 * sizeof(T) - 1);
      add_big_endian(out, wrapping(value) ^ sign, sizeof(T));
    }
  }
};

// Two zeros end a string, so a zero inside it is followed by a one.
template <>
struct KeyOf<Text> {
  using Item = Text;

  static HR_DEVICE void add(Builder& out, Text text) {
    HR_NO_UNROLL
    for (u32 i = 0; i < text.size; ++i) {
      out.add(text.bytes[i]);
      if (text.bytes[i] == 0) out.add(u8{1});
    }
    out.repeat(0, 2);
  }
};

template <class Element>
struct KeyOf<ListShape<Element>> {
  using Item = Text;

  static HR_DEVICE void add(Builder& out, Text list) {
    const Items<typename KeyOf<Element>::Item> items({list, true});
    HR_NO_UNROLL
    for (u32 i = 0; i < items.count; ++i) {
      const auto item = items[i];
      out.add(u8{item.valid ? key_of_value : key_of_null});
      if (item.valid) KeyOf<Element>::add(out, item.value);
    }
    out.add(u8{key_ends});
  }
};

template <class Field>
HR_DEVICE void add_field_key(Builder& out, Value<Text> field) {
  out.add(u8{field.valid ? key_of_value : key_of_null});
  if (field.valid) KeyOf<Field>::add(out, value_in<typename KeyOf<Field>::Item>(field.value));
}

template <class... Fields>
struct KeyOf<StructShape<Fields...>> {
  using Item = Text;

  static HR_DEVICE void add([[maybe_unused]] Builder& out, Text record) {
    [[maybe_unused]] const Items<Text> fields({record, true});
    [[maybe_unused]] u32 index = 0;
    (add_field_key<Fields>(out, fields[index++]), ...);
  }
};

template <class Binary, class Shape>
HR_DEVICE Value<Binary> nested_key(Arena arena, Value<Text> a) {
  return build(arena, a.valid, [&](Builder& out) { KeyOf<Shape>::add(out, a.value); });
}

}  // namespace headrace::row
