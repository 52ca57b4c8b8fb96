// What the kernels that turn lines into rows are given, and what they report.
#pragma once

#include "headrace/compute/row/characters.hpp"
#include "headrace/device/kernel.hpp"
#include "headrace/io/text/kernels/line_format.hpp"

namespace headrace::text {

enum class Kind : u8 {
  null,
  boolean,
  signed_integer,
  unsigned_integer,
  floating,
  decimal,
  date,
  datetime,
  time,
  string,
  list,
  structure,
};

// A column, or something that is nested in one.
struct Target {
  u128 limit;  // Decimals are smaller.
  void* values;
  u8* validity;
  u32 field;  // Its place in a CSV line.
  // Of the literals: a CSV column's null values, or a JSON member's name.
  u32 first_literal;
  u32 literal_count;
  u32 first_child;  // Of the targets.
  u32 child_count;
  Kind kind;
  u8 width;
  u8 precision;
  u8 scale;  // Of a Datetime, the digits of a second.
  bool is_category;
};

enum class Fault : u8 {
  none,
  bad_value,
  bad_quoting,
  too_many_fields,
  invalid_utf8,
  bad_json,
  not_an_object,
  // What Polars does about the rest is for Polars to say.
  odd_value,
  stray_quote,
  repeated_key,
  too_deep,
};

// What has been seen in a column. Polars expects all its dates and times in the form of the first.
struct Seen {
  static constexpr u32 null = 1;
  static constexpr u32 year_first = 2;
  static constexpr u32 day_first = 4;
  static constexpr u32 offset = 8;
  static constexpr u32 seconds = 16;
  static constexpr u32 no_seconds = 32;
};

// It starts as zeros, and a `Seen` word for each column follows it.
struct Findings {
  static constexpr u32 position_shift = 32;
  static constexpr u32 column_shift = 8;

  u64 first_fault;  // The complement of its position, column and `Fault`.
  row::ArenaUse arena;
  u64 skipped_lines;
};

inline constexpr u32 deepest_json = 128;

struct RowsArgs {
  const u8* text;
  const u32* starts;
  const Target* targets;  // The columns come first, and for CSV in the order of their fields.
  u32 columns;
  const u8* literal_bytes;
  const row::TextSpan* literals;
  row::Arena arena;
  Findings* findings;
  u8* is_row;  // Null if every line is one.
  u32* file_numbers;
  u32 file;
  bool ignores_errors;

  LineFormat format;
  u32 added_line_end;  // Its position, if the file lacked its last.
  u8 separator;
  u8 decimal_point;
  bool allows_more_fields;
  bool empty_is_null;
  bool replaces_invalid_utf8;

  [[nodiscard]] HR_DEVICE row::Text literal(u32 index) const {
    return {literal_bytes + literals[index].start, literals[index].end - literals[index].start};
  }

  HR_DEVICE void report(Fault fault, const u8* place, u32 column = 0) const {
    const auto position = static_cast<u64>(place - text);
    atomic_raise(&findings->first_fault,
                 ~(position << Findings::position_shift | u64{column} << Findings::column_shift |
                   static_cast<u8>(fault)));
  }

  HR_DEVICE void note(u32 column, u32 seen) const {
    u32* word = reinterpret_cast<u32*>(findings + 1) + column;
    if (seen != 0 && (atomic_load(word) & seen) != seen) atomic_or(word, seen);
  }

  // Of a line whose fields are yet to be read. Returns `is_kept`.
  [[nodiscard]] HR_DEVICE bool begin_row(i64 row, bool is_kept) const {
    if (file_numbers != nullptr) file_numbers[row] = file;
    if (is_row != nullptr) is_row[row] = u8{is_kept};
    if (is_kept) return true;
    atomic_add(&findings->skipped_lines, u64{1});
    for (u32 column = 0; column < columns; ++column) store(column, row, 0, false);
    return false;
  }

  HR_DEVICE void store(u32 column, i64 row, u128 bits, bool is_valid) const {
    const Target& target = targets[column];
    target.validity[row] = u8{is_valid};
    switch (target.width) {
      case sizeof(u8): static_cast<u8*>(target.values)[row] = static_cast<u8>(bits); break;
      case sizeof(u16): static_cast<u16*>(target.values)[row] = static_cast<u16>(bits); break;
      case sizeof(u32): static_cast<u32*>(target.values)[row] = static_cast<u32>(bits); break;
      case sizeof(u64): static_cast<u64*>(target.values)[row] = static_cast<u64>(bits); break;
      default: static_cast<u128*>(target.values)[row] = bits;
    }
  }
};

// A thread takes a line.
extern const Kernel<RowsArgs> csv_rows;
extern const Kernel<RowsArgs> json_rows;

}  // namespace headrace::text
