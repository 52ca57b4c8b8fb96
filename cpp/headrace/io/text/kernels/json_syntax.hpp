// Reads JSON and checks it on the way. The line end that follows every line stops every loop.
#pragma once

#include "headrace/io/text/kernels/values.hpp"

namespace headrace::text {

inline constexpr u32 not_hexadecimal = ~0U;

HR_DEVICE u32 hexadecimal_unit(const u8* digits) {
  u32 unit = 0;
  HR_NO_UNROLL
  for (u32 i = 0; i < 4; ++i) {
    const u32 digit = row::digit_value(digits[i]);
    if (digit >= 16) return not_hexadecimal;
    unit = (16 * unit) + digit;
  }
  return unit;
}

struct Escape {
  u32 code_point;
  u32 size;
  Fault fault;
};

// Of the backslash at `at`.
HR_DEVICE_NOINLINE Escape read_escape(const u8* at) {
  constexpr u32 high_surrogates = 0xd800;
  constexpr u32 low_surrogates = 0xdc00;
  constexpr u32 surrogate_count = 0x400;
  const char* pairs = "\"\"\\\\//b\bf\fn\nr\rt\t";
  for (; *pairs != 0; pairs += 2) {
    if (at[1] == static_cast<u8>(pairs[0])) return {static_cast<u8>(pairs[1]), 2, Fault::none};
  }
  const u32 unit = at[1] == 'u' ? hexadecimal_unit(at + 2) : not_hexadecimal;
  if (unit == not_hexadecimal) return {0, 0, Fault::bad_json};
  if (unit - high_surrogates >= 2 * surrogate_count) return {unit, 6, Fault::none};
  const u32 low = at[6] == '\\' && at[7] == 'u' ? hexadecimal_unit(at + 8) : not_hexadecimal;
  if (unit >= low_surrogates || low - low_surrogates >= surrogate_count) {
    return {0, 0, Fault::odd_value};
  }
  return {0x10000 + ((unit - high_surrogates) * surrogate_count) + low - low_surrogates, 12,
          Fault::none};
}

// Calls `take` with each byte that a valid string's contents stand for.
template <class Take>
HR_DEVICE void unescape(Text text, Take take) {
  HR_NO_UNROLL
  for (u32 at = 0; at < text.size;) {
    if (text.bytes[at] != '\\') {
      take(text.bytes[at++]);
      continue;
    }
    const Escape escape = read_escape(text.bytes + at);
    at += escape.size;
    const u32 code = escape.code_point;
    u32 following = u32{code >= 0x80} + u32{code >= 0x800} + u32{code >= 0x10000};
    take(static_cast<u8>((following == 0 ? 0 : 0xff80 >> following) | code >> (6 * following)));
    while (following-- > 0) take(static_cast<u8>(0x80 | ((code >> (6 * following)) & 0x3f)));
  }
}

// Whether a valid number is written as an integer.
HR_DEVICE bool is_whole(Text number) {
  for (u32 i = 1; i < number.size; ++i) {
    if (!row::is_ascii_digit(number.bytes[i])) return false;
  }
  return true;
}

// Whether a long number is in the range where Polars' parser is known to agree with ours.
HR_DEVICE_NOINLINE bool is_in_range(Text number) {
  constexpr i64 most_places = 308;
  constexpr i64 most_exponent = 9999;
  if (!is_whole(number)) {
    const row::Numeral numeral = row::read_numeral(number);
    if (row::magnitude(numeral.exponent) > most_exponent) return false;
    if (numeral.places <= most_places) return true;
    const f64 value = row::parse_float<f64>({number, true}).value;
    return !is_not_a_number(value * 0);
  }
  const row::Value<i128> value = parse_wide_integer(number);
  return value.valid && (row::fits_i64(value.value) || row::fits_u64(value.value));
}

// After a fault it stays where that is.
struct JsonCursor {
  const u8* at;
  Fault fault = Fault::none;

  HR_DEVICE bool fail(Fault kind = Fault::bad_json) {
    fault = kind;
    return false;
  }

  HR_DEVICE u8 peek() {
    while (*at == ' ' || *at == '\t' || *at == '\r') ++at;
    return *at;
  }

  HR_DEVICE bool take(u8 byte) {
    const bool is_there = peek() == byte;
    at += u32{is_there};
    return is_there;
  }

  [[nodiscard]] HR_DEVICE Text since(const u8* start) const {
    return {start, static_cast<u32>(at - start)};
  }

  // From after the opening quote.
  HR_DEVICE bool skip_string() {
    HR_NO_UNROLL
    while (true) {
      const u8 byte = advance_to(at, [](u64 word) {
        return bytes_equal(word, '"') | bytes_equal(word, '\\') |
               bytes_equal(word & (0xe0 * each_byte), 0);
      });
      if (byte == '"') return take('"');
      if (byte != '\\') return fail();
      const Escape escape = read_escape(at);
      if (escape.fault != Fault::none) return fail(escape.fault);
      at += escape.size;
    }
  }

  HR_DEVICE bool skip_key(Text& key) {
    if (!take('"')) return fail();
    const u8* start = at;
    if (!skip_string()) return false;
    key = {start, static_cast<u32>(at - 1 - start)};
    return take(':') || fail();
  }

  HR_DEVICE bool skip_digits() {
    const u8* start = at;
    while (row::is_ascii_digit(*at)) ++at;
    return at != start || fail();
  }

  HR_DEVICE bool skip_number() {
    constexpr u32 safe_digits = 18;
    const u8* start = at;
    at += u32{*at == '-'};
    if (*at == '0') {
      ++at;
    } else if (!skip_digits()) {
      return false;
    }
    bool may_be_huge = since(start).size > safe_digits;
    if (*at == '.') {
      ++at;
      if (!skip_digits()) return false;
    }
    if ((*at | 0x20) == 'e') {
      at += 1 + u32{at[1] == '+' || at[1] == '-'};
      if (!skip_digits()) return false;
      may_be_huge = true;
    }
    if (!may_be_huge || is_in_range(since(start))) return true;
    at = start;
    return fail(Fault::odd_value);
  }

  HR_DEVICE bool skip_scalar() {
    if (take('"')) return skip_string();
    const char* word = *at == 't' ? "true" : *at == 'f' ? "false" : *at == 'n' ? "null" : nullptr;
    if (word == nullptr) return skip_number();
    for (; *word != 0; ++word, ++at) {
      if (*at != static_cast<u8>(*word)) return fail();
    }
    return true;
  }

  HR_DEVICE bool skip_value();
};

// From the opening bracket of an object or an array.
HR_DEVICE_NOINLINE JsonCursor after_container(JsonCursor cursor) {
  static_assert(deepest_json == 8 * sizeof(u128));
  u128 objects = 0;  // A bit for each open container, the innermost last.
  u32 depth = 0;
  Text key{};
  HR_NO_UNROLL
  while (true) {
    const u8 first = cursor.peek();
    bool needs_comma = true;
    if (first == '{' || first == '[') {
      if (depth++ == deepest_json) return {cursor.at, Fault::too_deep};
      objects = objects << 1 | u32{first == '{'};
      ++cursor.at;
      needs_comma = false;
    } else if (!cursor.skip_scalar()) {
      return cursor;
    }
    for (; cursor.take((objects & 1) != 0 ? '}' : ']'); objects >>= 1, needs_comma = true) {
      if (--depth == 0) return cursor;
    }
    if (needs_comma && !cursor.take(',')) return {cursor.at, Fault::bad_json};
    if ((objects & 1) != 0 && !cursor.skip_key(key)) return cursor;
  }
}

HR_DEVICE bool JsonCursor::skip_value() {
  const u8 first = peek();
  if (first != '{' && first != '[') return skip_scalar();
  *this = after_container(*this);
  return fault == Fault::none;
}

// The members of an object, or the elements of an array.
struct JsonItems {
  JsonCursor cursor{};
  u8 closing = 0;
  bool has_started = false;

  static HR_DEVICE JsonItems at(const u8* bracket) {
    return {{bracket + 1}, static_cast<u8>(*bracket == '{' ? '}' : ']')};
  }

  // False at the end, or at a fault.
  HR_DEVICE bool next(Text& key, Text& value) {
    if (cursor.take(closing)) return false;
    if (has_started && !cursor.take(',')) return cursor.fail();
    has_started = true;
    if (closing == '}' && !cursor.skip_key(key)) return false;
    cursor.peek();
    const u8* start = cursor.at;
    if (!cursor.skip_value()) return false;
    value = cursor.since(start);
    return true;
  }
};

}  // namespace headrace::text
