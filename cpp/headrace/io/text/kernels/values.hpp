// Numbers from their text, for a type that is known only at run time.
#pragma once

#include "headrace/compute/row/float_parse.hpp"
#include "headrace/io/text/kernels/rows.hpp"
#include "headrace/io/text/kernels/strings.hpp"

namespace headrace::text {

struct Parsed {
  u128 bits = 0;
  bool is_valid = false;
  Fault fault = Fault::none;
  u32 seen = 0;
};

HR_DEVICE Parsed parsed(u128 bits, u32 seen = 0) { return {bits, true, Fault::none, seen}; }
HR_DEVICE Parsed failed(Fault fault) { return {0, false, fault, 0}; }

template <class T>
HR_DEVICE Parsed parsed_if_valid(row::Value<T> value) {
  if (!value.valid) return failed(Fault::bad_value);
  if constexpr (is_same<T, f32>) {
    return parsed(bit_cast<u32>(value.value));
  } else if constexpr (is_same<T, f64>) {
    return parsed(bit_cast<u64>(value.value));
  } else {
    return parsed(static_cast<u128>(value.value));
  }
}

HR_DEVICE void store(const RowsArgs& args, u32 column, i64 row, const Parsed& value,
                     const u8* place) {
  const bool is_ignored = value.fault == Fault::bad_value && args.ignores_errors;
  if (value.fault != Fault::none && !is_ignored) args.report(value.fault, place, column);
  args.store(column, row, value.bits, value.is_valid);
  args.note(column, value.is_valid ? value.seen : Seen::null);
}

HR_DEVICE_NOINLINE row::Value<i128> parse_wide_integer(Text text) {
  return row::parse_in_base<i128>({text, true}, {10, true});
}

HR_DEVICE Parsed parse_integer(const Target& target, Text text) {
  if (target.width == sizeof(i128)) return parsed_if_valid(parse_wide_integer(text));
  const u32 spare_bits = 64 - (8 * target.width);
  if (target.kind == Kind::unsigned_integer) {
    const auto number = row::parse_in_base<u64>({text, true}, {10, true});
    return parsed_if_valid<u64>(
        {number.value, number.valid && number.value <= ~u64{0} >> spare_bits});
  }
  const auto number = row::parse_in_base<i64>({text, true}, {10, true});
  const i64 narrowed = static_cast<i64>(static_cast<u64>(number.value) << spare_bits) >> spare_bits;
  return parsed_if_valid<i64>({narrowed, number.valid && narrowed == number.value});
}

// Up to 15 digits and their power of ten are exact, so one division rounds correctly.
HR_DEVICE row::Value<f64> parse_short_float(Text text, u8 point) {
  constexpr u32 exact_digits = 15;
  const u32 first = u32{text.bytes[0] == '-'};
  if (text.size - first > exact_digits + 1) return {};
  u64 digits = 0;
  u64 divisor = 1;
  u32 points = 0;
  for (u32 i = first; i < text.size; ++i) {
    const u8 byte = text.bytes[i];
    if (byte == point) {
      ++points;
    } else if (row::is_ascii_digit(byte)) {
      digits = (10 * digits) + (byte - '0');
      if (points > 0) divisor *= 10;
    } else {
      return {};
    }
  }
  const u32 count = text.size - first - points;
  const f64 size = static_cast<f64>(digits) / static_cast<f64>(divisor);
  return {first == 0 ? size : -size, points <= 1 && count > 0 && count <= exact_digits};
}

// Any float or Decimal. A float may have a point even where the comma is expected.
HR_DEVICE_NOINLINE Parsed parse_fraction(const Target& target, Text text, u8 point) {
  constexpr u32 longest_with_comma = 96;
  u8 copy[longest_with_comma];
  if (point != '.') {
    if (text.size > longest_with_comma) return failed(Fault::odd_value);
    HR_NO_UNROLL
    for (u32 i = 0; i < text.size; ++i) {
      if (text.bytes[i] == '.' && target.kind == Kind::decimal) return failed(Fault::bad_value);
      copy[i] = text.bytes[i] == point ? u8{'.'} : text.bytes[i];
    }
    text.bytes = copy;
  }
  if (target.kind == Kind::decimal) {
    return parsed_if_valid(row::read_decimal(text, target.precision, target.scale, target.limit));
  }
  if (target.width == sizeof(f32)) return parsed_if_valid(row::parse_float<f32>({text, true}));
  return parsed_if_valid(row::parse_float<f64>({text, true}));
}

// The text is not empty.
HR_DEVICE Parsed parse_number(const Target& target, Text text, u8 point) {
  if (target.kind != Kind::floating && target.kind != Kind::decimal) {
    return parse_integer(target, text);
  }
  if (target.kind == Kind::floating && target.width == sizeof(f64)) {
    const row::Value<f64> value = parse_short_float(text, point);
    if (value.valid) return parsed_if_valid(value);
  }
  return parse_fraction(target, text, point);
}

}  // namespace headrace::text
