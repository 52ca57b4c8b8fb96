// How a value in a page becomes a value of a column. The host converts statistics with the same
// functions as the device converts values.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::parquet {

enum class ValueKind : u8 {
  boolean,
  integer,           // Little-endian and signed, or the bits of a float. Narrowing wraps.
  unsigned_integer,  // Little-endian.
  time,              // A signed integer that must end up within a day of nanoseconds.
  int96,
  decimal,  // Big-endian and signed.
  binary,
  string,
};

struct ValueFormat {
  ValueKind kind = ValueKind::integer;
  u8 output_width = 0;
  u32 stored_width = 0;  // 0 for a BYTE_ARRAY or a BOOLEAN.
  // An integer is divided and then multiplied, which changes its unit of time. For an INT96,
  // `divisor` is the number of nanoseconds in the unit that it is first converted to.
  u32 divisor = 1;
  u32 multiplier = 1;

  [[nodiscard]] HR_HOST_DEVICE bool makes_views() const { return kind >= ValueKind::binary; }
  [[nodiscard]] HR_HOST_DEVICE bool is_integer() const {
    return kind >= ValueKind::integer && kind <= ValueKind::time;
  }
  [[nodiscard]] HR_HOST_DEVICE bool copies_bits() const {
    return is_integer() && kind != ValueKind::time && stored_width == output_width &&
           divisor == 1 && multiplier == 1;
  }
};

// The number that the low `stored_width` bytes of `bits` stand for, before any wrapping.
HR_HOST_DEVICE i128 convert_integer(const ValueFormat& format, u64 bits) {
  const bool is_narrow = format.stored_width == sizeof(u32);
  if (format.kind == ValueKind::unsigned_integer) return is_narrow ? static_cast<u32>(bits) : bits;
  i64 value = is_narrow ? static_cast<i32>(bits) : static_cast<i64>(bits);
  if (format.divisor != 1) value /= format.divisor;
  return i128{value} * format.multiplier;
}

// As in Polars, a time that nanoseconds cannot hold is the greatest one, and other units wrap.
HR_HOST_DEVICE i64 convert_int96(const ValueFormat& format, i64 nanoseconds, u32 julian_day) {
  constexpr i64 julian_day_of_epoch = 2'440'588;
  constexpr i64 greatest = 0x7fff'ffff'ffff'ffff;
  const i64 seconds = (i64{julian_day} - julian_day_of_epoch) * 86'400;
  const i128 midnight = i128{seconds} * (1'000'000'000 / format.divisor);
  const i128 ticks = midnight + nanoseconds / format.divisor;
  const bool fits = midnight == static_cast<i64>(midnight) && ticks == static_cast<i64>(ticks);
  return format.divisor == 1 && !fits ? greatest : static_cast<i64>(ticks * format.multiplier);
}

}  // namespace headrace::parquet
