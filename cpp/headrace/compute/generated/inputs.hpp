// How generated code reads columns and literals, and writes columns.
// Nulls and encodings are told apart at run time, by branches that a whole warp takes alike, so
// a kernel depends on types alone and can be compiled before the first byte is read.
#pragma once

#include "headrace/column/column_view.hpp"
#include "headrace/column/string_view.hpp"
#include "headrace/compute/row/arena.hpp"

namespace headrace::generated {

// A value's bits, or the address and size of a text or a list.
struct Literal {
  u64 low;
  u64 high;
};

struct InputsHeader {
  u32* fault;         // The highest position, from 1, of an instruction that has failed.
  u64 first_row;      // Rows of earlier chunks.
  u64 is_simple = 0;  // Every column is for `load_simple`.
  row::Arena arena{};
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

// Loads without a branch, so that the loads of all of a row's columns are in flight together.
template <class T>
HR_DEVICE T load_if(bool wanted, const T* values, u32 index, T otherwise) {
#ifdef __CUDACC__
  if constexpr (sizeof(T) == 16) {
    const auto* words = reinterpret_cast<const uint4*>(values);
    return bit_cast<T>(wanted ? __ldg(words + index) : bit_cast<uint4>(otherwise));
  } else if constexpr (!is_same<T, bool>) {
    return wanted ? __ldg(values + index) : otherwise;
  }
#endif
  return wanted ? values[index] : otherwise;
}

template <class T, class Stored>
HR_DEVICE row::Value<T> load(const ColumnView& column, i64 index) {
  const auto own_row = static_cast<u32>(index);
  const u32 row = load_if(column.selection != nullptr, column.selection, own_row, own_row);
  const bool exists = row != no_row;
  const bool valid =
      load_if(exists && column.validity != nullptr, column.validity, row, u8{exists});
  const bool has_code = valid && column.codes != nullptr;
  const u32 word = load_if(has_code, column.code_word(row), 0, 0U);
  const u32 entry = has_code ? column.code_in(word, row) : row;
  const auto* values = static_cast<const Stored*>(column.values);
  const bool is_narrowed = may_be_narrowed<Stored> && values == nullptr;
  const Stored value = load_if(valid && !is_narrowed, values, entry, Stored{});
  if constexpr (may_be_narrowed<Stored>) {
    const bool is_code = has_code && is_narrowed;
    return {static_cast<T>(is_code ? static_cast<Stored>(column.base + entry) : value), valid};
  } else if constexpr (is_same<T, row::Text>) {
    const u64 inline_bytes = reinterpret_cast<u64>(values) + (entry * sizeof(Stored)) + sizeof(u32);
    return {
        {reinterpret_cast<const u8*>(value.is_inline() ? inline_bytes : value.rest), value.size},
        valid};
  } else {
    return {static_cast<T>(value), valid};
  }
}

// For programs of many columns, which would otherwise take seconds to compile.
template <class T, class Stored>
HR_DEVICE_NOINLINE row::Value<T> load_out_of_line(const ColumnView& column, i64 index) {
  return load<T, Stored>(column, index);
}

// A third of the instructions, for a column without nulls or a selection, and without a dictionary
// unless it holds strings. Values of up to a word arrive as codes, if need be of their own width.
template <class T, class Stored>
HR_DEVICE row::Value<T> load_simple(const ColumnView& column, i64 index) {
  const auto row = static_cast<u32>(index);
  if constexpr (sizeof(Stored) > sizeof(u64)) {
    ColumnView whole = column;
    whole.validity = nullptr;
    whole.selection = nullptr;
    return {load<T, Stored>(whole, row & (no_row >> 1)).value, true};
  } else {
    const u64 address = column.code_address(row);
    const u64 word = load_if(true, reinterpret_cast<const u64*>(address & ~u64{7}), 0, u64{0});
    const u64 mask = column.code_width == sizeof(u64) ? ~u64{0} : column.code_mask;
    const u64 bits = (word >> (static_cast<u32>(address) * 8 % 64)) & mask;
    if constexpr (is_same<Stored, f64>) return {bit_cast<f64>(word), true};
    if constexpr (is_same<Stored, f32>) return {bit_cast<f32>(static_cast<u32>(bits)), true};
    return {static_cast<T>(static_cast<Stored>(column.base + bits)), true};
  }
}

// A null becomes zeros.
template <class Stored, class T>
HR_DEVICE row::Value<Stored> as_stored(row::Value<T> value) {
  Stored stored{};
  if (value.valid) {
    if constexpr (is_same<Stored, T>) {
      stored = value.value;
    } else {
      stored = to_stored<Stored>(value.value);
    }
  }
  return {stored, value.valid};
}

template <class Stored, class T>
HR_DEVICE void store(const MutableColumnView& column, i64 index, row::Value<T> value) {
  static_cast<Stored*>(column.values)[index] = as_stored<Stored>(value).value;
  if (column.validity != nullptr) column.validity[index] = value.valid;
}

// CUDA 13.0's assembler widens a 16-bit negation or absolute value without wrapping it, so that
// -32768 becomes 32768. Every Int16 result is therefore sign-extended by hand.
HR_DEVICE row::Value<i16> wrapped(row::Value<i16> result) {
#ifdef __CUDACC__
  i32 wide = result.value;
  asm("prmt.b32 %0, %0, 0, 0x9910;" : "+r"(wide));
  result.value = static_cast<i16>(wide);
#endif
  return result;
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
