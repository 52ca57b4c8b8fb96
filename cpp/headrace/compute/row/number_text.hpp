// Integers and Decimals as text, and back. Text that is no such number becomes null.
#pragma once

#include "headrace/compute/row/characters.hpp"

namespace headrace::row {

HR_DEVICE u32 count_digits(u64 x) {
  u32 count = 1;
  HR_NO_UNROLL
  for (u64 limit = 10; count < 20 && x >= limit; limit *= 10) ++count;
  return count;
}

// The last `count` digits of x, with zeros in front if need be.
HR_DEVICE_NOINLINE void write_digits(u8* to, u64 x, u32 count) {
  HR_NO_UNROLL
  for (; count > 0; x /= 10) to[--count] = static_cast<u8>('0' + (x % 10));
}

HR_DEVICE void add_digits(Builder& out, u64 x, u32 count) {
  if (out.bytes != nullptr) write_digits(out.bytes + out.size, x, count);
  out.size += count;
}

// x, with a point before its last `scale` digits.
HR_DEVICE_NOINLINE Value<Text> decimal_digits(Arena arena, i128 x, u32 scale) {
  constexpr u32 low_digits = 19;
  const u128 size = magnitude(x);
  const u64 high = size < ten_to<low_digits> ? 0 : static_cast<u64>(size / ten_to<low_digits>);
  const auto low = static_cast<u64>(size - (high * ten_to<low_digits>));
  const u32 count =
      greater(high == 0 ? count_digits(low) : low_digits + count_digits(high), scale + 1);
  Builder out{arena.take(u32{x < 0} + count + u32{scale > 0}), 0};
  if (out.bytes == nullptr) return {};
  if (x < 0) out.add(u8{'-'});
  add_digits(out, high, count - lesser(count, low_digits));
  add_digits(out, low, lesser(count, low_digits));
  if (scale > 0) {
    HR_NO_UNROLL
    for (u64 at = out.size; at > out.size - scale; --at) out.bytes[at] = out.bytes[at - 1];
    out.bytes[out.size++ - scale] = '.';
  }
  return {{out.bytes, static_cast<u32>(out.size)}, true};
}

template <class String, int scale, class T>
HR_DEVICE Value<String> format_decimal(Arena arena, Value<T> a) {
  if (!a.valid) return {};
  return decimal_digits(arena, a.value, scale);
}

// The base is from 2 to 36, or null.
template <class Integer>
HR_DEVICE Value<Integer> parse_in_base(Value<Text> a, Value<u32> base) {
  using Unsigned = decltype(wrapping(Integer{}));
  const Text text = a.value;
  if (!a.valid || !base.valid || text.size == 0) return {};
  const bool negative = is_signed<Integer> && text.bytes[0] == '-';
  const u32 first = negative || text.bytes[0] == '+' ? 1 : 0;
  const Unsigned limit = static_cast<Unsigned>(largest<Integer>) + u32{negative};
  const Unsigned most_before_digit = limit / base.value;
  Unsigned size = 0;
  HR_NO_UNROLL
  for (u32 i = first; i < text.size; ++i) {
    const u32 digit = digit_value(text.bytes[i]);
    if (digit >= base.value || size > most_before_digit || digit > limit - (size * base.value))
      return {};
    size = (size * base.value) + digit;
  }
  return {static_cast<Integer>(negative ? -size : size), text.size > first};
}

// A sign, digits with perhaps a point among them, and perhaps an exponent.
struct Numeral {
  Text digits;   // From the first that is not zero, so a point can only follow a digit.
  i64 places;    // The value is 0.digits times ten to this.
  i64 exponent;  // As written, or far out of range if that is.
  bool negative;
  bool valid;
};

HR_DEVICE_NOINLINE Numeral read_numeral(Text text) {
  constexpr i64 huge_exponent = i64{1} << 40;
  u32 at = 0;
  const auto take = [&](u8 byte) {
    const bool found = at < text.size && text.bytes[at] == byte;
    at += u32{found};
    return found;
  };
  const auto take_minus = [&] { return !take('+') && take('-'); };
  Numeral numeral{{}, 0, 0, take_minus(), false};
  u32 first = no_position;
  HR_NO_UNROLL
  for (bool has_point = false; at < text.size; ++at) {
    const u8 byte = text.bytes[at];
    if (byte == '.' && !has_point) {
      has_point = true;
      continue;
    }
    if (!is_ascii_digit(byte)) break;
    numeral.valid = true;
    if (first == no_position && byte != '0') first = at;
    numeral.places += int{first != no_position} - int{has_point};
  }
  numeral.digits = text_between(text, lesser(first, at), at);
  if (take('e') || take('E')) {
    const bool is_small = take_minus();
    numeral.valid = numeral.valid && at < text.size;
    HR_NO_UNROLL
    for (; at < text.size && is_ascii_digit(text.bytes[at]); ++at) {
      numeral.exponent = lesser((10 * numeral.exponent) + (text.bytes[at] - '0'), huge_exponent);
    }
    if (is_small) numeral.exponent = -numeral.exponent;
  }
  numeral.places += numeral.exponent;
  numeral.valid = numeral.valid && at == text.size;
  return numeral;
}

// Gives a numeral's digits, and then zeros.
struct DigitReader {
  Text digits;
  u32 at = 0;

  HR_DEVICE u32 next() {
    if (at < digits.size && digits.bytes[at] == '.') ++at;
    return at < digits.size ? digits.bytes[at++] - u32{'0'} : 0;
  }

  [[nodiscard]] HR_DEVICE bool has_only_zeros_left() const {
    HR_NO_UNROLL
    for (u32 i = at; i < digits.size; ++i) {
      if (digits.bytes[i] > '0') return false;
    }
    return true;
  }
};

// Rounds half to even. `limit` is ten to the precision.
HR_DEVICE Value<i128> read_decimal(Text text, int precision, int scale, u128 limit) {
  const Numeral numeral = read_numeral(text);
  if (!numeral.valid || numeral.exponent != static_cast<i32>(numeral.exponent)) return {};
  const i64 count = numeral.places + scale;
  if (numeral.digits.size == 0 || count < 0) return {0, true};
  if (count > precision) return {};
  DigitReader reader{numeral.digits};
  u128 size = 0;
  HR_NO_UNROLL
  for (i64 i = 0; i < count; ++i) size = (10 * size) + reader.next();
  const u32 next = reader.next();
  size += u32{next > 5 || (next == 5 && (size % 2 == 1 || !reader.has_only_zeros_left()))};
  return {with_sign(size, numeral.negative), size < limit};
}

template <class Decimal, int precision, int scale>
HR_DEVICE Value<Decimal> parse_decimal(Value<Text> a) {
  if (!a.valid) return {};
  return read_decimal(a.value, precision, scale, ten_to<precision>);
}

}  // namespace headrace::row
