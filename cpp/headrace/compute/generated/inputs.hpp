// How generated code reads columns and literals, and writes columns.
// Nulls and dictionaries are told apart at run time, by branches that a whole warp takes alike, so
// a kernel depends on types alone and can be compiled before the first byte is read.
#pragma once

#include "headrace/column/column_view.hpp"
#include "headrace/column/string_view.hpp"
#include "headrace/compute/row/value.hpp"

namespace headrace::generated {

// A value's bits, or the address and size of a text or a list.
struct Literal {
  u64 low;
  u64 high;
};

struct InputsHeader {
  u32* fault;     // The highest position, from 1, of an instruction that has failed.
  u64 first_row;  // Rows of earlier chunks.
};

// Each array has a spare element, as C++ has no empty arrays.
template <int Columns, int Literals>
struct Inputs {
  InputsHeader header;
  ColumnView columns[Columns + 1];
  Literal literals[Literals + 1];
};

HR_DEVICE row::Text text_of(const StringView& view) { return {view.bytes(), view.size}; }

template <class Stored, class T>
HR_DEVICE Stored to_stored(T value) {
  if constexpr (is_same<Stored, StringView>) {
    return StringView::of(value.bytes, value.size);
  } else {
    return static_cast<Stored>(value);
  }
}

template <class T, class Stored>
HR_DEVICE row::Value<T> load(const ColumnView& column, i64 index) {
  if (!column.is_valid(index)) return {};
  if constexpr (is_same<Stored, StringView>) {
    return {text_of(column.at<StringView>(index)), true};
  } else {
    return {static_cast<T>(column.at<Stored>(index)), true};
  }
}

template <class Stored, class T>
HR_DEVICE void store(const MutableColumnView& column, i64 index, row::Value<T> value) {
  Stored stored{};
  if (value.valid) {
    if constexpr (is_same<Stored, T>) {
      stored = value.value;
    } else {
      stored = to_stored<Stored>(value.value);
    }
  }
  static_cast<Stored*>(column.values)[index] = stored;
  if (column.validity != nullptr) column.validity[index] = value.valid;
}

template <class T>
HR_DEVICE row::Value<T> literal(const Literal& slot) {
  if constexpr (is_same<T, row::Text>) {
    return {{reinterpret_cast<const u8*>(slot.low), static_cast<u32>(slot.high)}, true};
  } else if constexpr (is_same<T, f64>) {
    return {bit_cast<f64>(slot.low), true};
  } else if constexpr (is_same<T, f32>) {
    return {bit_cast<f32>(static_cast<u32>(slot.low)), true};
  } else {
    return {static_cast<T>((u128{slot.high} << 64) | slot.low), true};
  }
}

template <class T>
HR_DEVICE row::List<T> list(const Literal& slot) {
  return {reinterpret_cast<const T*>(slot.low), slot.high};
}

}  // namespace headrace::generated
