// Decimal arithmetic and casts. Results are exact, or rounded once, half to even.
// A result that needs too many digits is null, and `require` turns that into Polars' error.
// Small operands stay in 64 bits, where dividing by a power of ten is a multiplication, and only
// that path of a sum or product is inlined.
#pragma once

#include "headrace/compute/row/number.hpp"
#include "headrace/compute/row/wide.hpp"

namespace headrace::row {

inline constexpr int most_digits = 38;
inline constexpr int digits_in_i64 = 18;
// Stands for any size that no Decimal can have.
inline constexpr u128 too_large = ~u128{0};

template <int precision = most_digits>
HR_DEVICE Value<i128> make_decimal(u128 size, bool negative) {
  return {with_sign(size, negative), size < ten_to<precision>};
}

// Whether rounding moves a size up from `quotient`.
template <int rounding, class Unsigned>
HR_DEVICE bool rounds_away(Unsigned quotient, Unsigned remainder, Unsigned divisor, bool negative) {
  if constexpr (rounding == half_to_even) return remainder + (quotient & 1) > divisor - remainder;
  if constexpr (rounding == half_away_from_zero) return remainder >= divisor - remainder;
  return rounding != toward_zero && remainder != 0 && negative == (rounding == downward);
}

template <int rounding = half_to_even>
HR_DEVICE u64 rounded_quotient(u64 dividend, u64 divisor, bool negative = false) {
  const u64 quotient = dividend / divisor;
  const u64 remainder = dividend - quotient * divisor;
  return quotient + u64{rounds_away<rounding>(quotient, remainder, divisor, negative)};
}

template <int rounding = half_to_even>
HR_DEVICE_NOINLINE u128 rounded_quotient(Wide dividend, u128 divisor, bool negative = false) {
  const auto [quotient, remainder] = wide_divide(dividend, divisor);
  if (quotient.high != 0 || quotient.low == too_large) return too_large;
  return quotient.low + u128{rounds_away<rounding>(quotient.low, remainder, divisor, negative)};
}

template <int digits>
HR_DEVICE u128 append_zeros(u128 size) {
  constexpr u128 limit = too_large / ten_to<digits>;
  return size <= limit ? size * ten_to<digits> : too_large;
}

template <int digits, int rounding = half_to_even>
HR_DEVICE u128 drop_digits(u128 size, bool negative = false) {
  if constexpr (digits == 0) return size;
  if (digits <= digits_in_i64 && fits_u64(size)) {
    constexpr auto divisor = static_cast<u64>(ten_to<digits>);
    return rounded_quotient<rounding>(static_cast<u64>(size), divisor, negative);
  }
  return rounded_quotient<rounding>(Wide{size, 0}, ten_to<digits>, negative);
}

template <int a_zeros, int b_zeros>
HR_DEVICE_NOINLINE Value<i128> add_any_size(Value<i128> a, Value<i128> b) {
  if (!a.valid || !b.valid) return {0, false};
  const u128 x = append_zeros<a_zeros>(magnitude(a.value));
  const u128 y = append_zeros<b_zeros>(magnitude(b.value));
  if ((a.value < 0) == (b.value < 0))
    return make_decimal(x + y < x ? too_large : x + y, a.value < 0);
  return x < y ? make_decimal(y - x, b.value < 0) : make_decimal(x - y, a.value < 0);
}

// Each operand first gains its number of zeros, which brings both to one scale.
template <class Decimal, int a_zeros, int b_zeros>
HR_DEVICE Value<Decimal> decimal_add(Value<i128> a, Value<i128> b) {
  if (a_zeros + b_zeros <= digits_in_i64 && fits_i64(a.value) && fits_i64(b.value)) {
    return {i128{static_cast<i64>(a.value)} * static_cast<i64>(ten_to<a_zeros>) +
                i128{static_cast<i64>(b.value)} * static_cast<i64>(ten_to<b_zeros>),
            a.valid && b.valid};
  }
  return add_any_size<a_zeros, b_zeros>(a, b);
}

template <int dropped_digits>
HR_DEVICE_NOINLINE Value<i128> multiply_any_size(Value<i128> a, Value<i128> b) {
  if (!a.valid || !b.valid) return {0, false};
  const bool negative = (a.value < 0) != (b.value < 0);
  if (fits_i64(a.value) && fits_i64(b.value)) {
    const u64 x = magnitude(static_cast<i64>(a.value));
    const u64 y = magnitude(static_cast<i64>(b.value));
    return {with_sign(drop_digits<dropped_digits>(u128{x} * y), negative), true};
  }
  const Wide product = wide_product(magnitude(a.value), magnitude(b.value));
  return make_decimal(rounded_quotient(product, ten_to<dropped_digits>), negative);
}

template <class Decimal, int dropped_digits>
HR_DEVICE Value<Decimal> decimal_multiply(Value<i128> a, Value<i128> b) {
  const auto x = static_cast<i32>(a.value);
  const auto y = static_cast<i32>(b.value);
  if (dropped_digits <= digits_in_i64 && x == a.value && y == b.value) {
    const i64 product = i64{x} * y;
    constexpr auto divisor = static_cast<u64>(ten_to<dropped_digits>);
    const auto size = static_cast<i64>(rounded_quotient(magnitude(product), divisor));
    return {product < 0 ? -size : size, a.valid && b.valid};
  }
  return multiply_any_size<dropped_digits>(a, b);
}

// The dividend first gains up to 76 zeros.
template <class Decimal, int zeros>
HR_DEVICE Value<Decimal> decimal_divide(Value<i128> a, Value<i128> b) {
  if (!a.valid || !b.valid || b.value == 0) return {0, false};
  const bool negative = (a.value < 0) != (b.value < 0);
  const u128 x = magnitude(a.value);
  const u128 y = magnitude(b.value);
  constexpr int first_zeros = zeros < most_digits ? zeros : most_digits;
  constexpr u128 factor = ten_to<first_zeros>;
  constexpr u128 narrow_limit = ~u64{0} / factor;
  if (x <= narrow_limit && fits_u64(y)) {
    return {
        with_sign(rounded_quotient(static_cast<u64>(x * factor), static_cast<u64>(y)), negative),
        true};
  }
  Wide dividend = wide_product(x, factor);
  if constexpr (zeros > first_zeros) {
    const Wide low = wide_product(dividend.low, ten_to<zeros - first_zeros>);
    const Wide high = wide_product(dividend.high, ten_to<zeros - first_zeros>);
    dividend = {low.low, low.high + high.low};
    if (high.high != 0 || dividend.high < high.low) return {0, false};
  }
  return make_decimal(rounded_quotient(dividend, y), negative);
}

// The floor of a quotient as a Decimal of `scale`, or the remainder, which has the sign of `b`.
template <class Decimal, int a_zeros, int b_zeros, int scale, int wants_remainder>
HR_DEVICE_NOINLINE Value<Decimal> decimal_floor_divide(Value<i128> a, Value<i128> b) {
  if (!a.valid || !b.valid || b.value == 0) return {0, false};
  const bool negative = (a.value < 0) != (b.value < 0);
  const u128 divisor = append_zeros<b_zeros>(magnitude(b.value));
  const auto [quotient, remainder] =
      wide_divide(wide_product(magnitude(a.value), ten_to<a_zeros>), divisor);
  const bool steps_down = negative && remainder != 0;
  if constexpr (wants_remainder != 0) {
    return make_decimal(steps_down ? divisor - remainder : remainder, b.value < 0);
  } else {
    if (quotient.high != 0 || quotient.low == too_large) return {0, false};
    return make_decimal(append_zeros<scale>(quotient.low + u128{steps_down}), negative);
  }
}

// Clears the last digits. A carry can make the result one digit longer.
template <class Decimal, int digits, int rounding>
HR_DEVICE Value<Decimal> decimal_round(Value<i128> a) {
  const u128 size = drop_digits<digits, rounding>(magnitude(a.value), a.value < 0);
  return {with_sign(size * ten_to<digits>, a.value < 0), a.valid};
}

// For comparing across scales: a result that is too long still orders beyond every Decimal.
template <class Decimal, int zeros>
HR_DEVICE Value<Decimal> decimal_align(Value<i128> a) {
  if (zeros <= digits_in_i64 && fits_i64(a.value)) {
    return {i128{static_cast<i64>(a.value)} * static_cast<i64>(ten_to<zeros>), a.valid};
  }
  const u128 size = append_zeros<zeros>(magnitude(a.value));
  return {with_sign(lesser(size, ten_to<most_digits>), a.value < 0), a.valid};
}

// Also makes a Decimal of an integer.
template <class Decimal, int zeros, int precision, class Integer>
HR_DEVICE Value<Decimal> decimal_scale_up(Value<Integer> a) {
  const i128 x = a.value;
  constexpr u128 end = (ten_to<precision> - 1) / ten_to<zeros> + 1;
  return {static_cast<i128>(wrapping(x) * ten_to<zeros>), a.valid && magnitude(x) < end};
}

template <class Decimal, int digits, int precision, int rounding>
HR_DEVICE Value<Decimal> decimal_scale_down(Value<i128> a) {
  const u128 size = drop_digits<digits, rounding>(magnitude(a.value), a.value < 0);
  return {with_sign(size, a.value < 0), a.valid && size < ten_to<precision>};
}

// `factor` is the double nearest to 10^scale.
template <class Decimal, int precision>
HR_DEVICE Value<Decimal> decimal_from_float(Value<f64> a, Value<f64> factor) {
  const f64 x = whole<half_to_even>(a.value * factor.value);
  if (!a.valid || !(x > -0x1p127 && x < 0x1p127)) return {0, false};
  return make_decimal<precision>(magnitude(to_integer<i128>(x)), x < 0);
}

template <class Float>
HR_DEVICE_NOINLINE Float nearest_quotient(u128 dividend, u128 divisor) {
  if (dividend == 0) return 0;
  // This shift gives the quotient 65 or 66 bits.
  const int shift = greater(bit_length(divisor) - bit_length(dividend) + 65, 0);
  Wide shifted{dividend, 0};
  if (shift >= 128) {
    shifted = {0, dividend << (shift - 128)};
  } else if (shift > 0) {
    shifted = {dividend << shift, dividend >> (128 - shift)};
  }
  const auto [quotient, remainder] = wide_divide(shifted, divisor);
  return nearest_float<Float>(quotient.low, -shift, remainder != 0);
}

template <class Float, int scale>
HR_DEVICE_NOINLINE Float float_of_any_size(i128 value) {
  // One division is enough when the float holds both operands exactly.
  constexpr bool is_double = is_same<Float, f64>;
  const u128 size = magnitude(value);
  if (scale <= (is_double ? 22 : 10) && size <= u64{1} << (is_double ? 53 : 24)) {
    constexpr int half = scale <= 22 ? scale / 2 : 0;
    constexpr auto divisor = static_cast<Float>(static_cast<u64>(ten_to<half>)) *
                             static_cast<Float>(static_cast<u64>(ten_to<half + scale % 2>));
    return static_cast<Float>(static_cast<i64>(value)) / divisor;
  }
  const auto nearest = nearest_quotient<Float>(size, ten_to<scale>);
  return value < 0 ? -nearest : nearest;
}

// The nearest float. An estimate's exact remainder corrects it to within 2^-100 of the quotient,
// which for so small a divisor is never that close to halfway between two doubles.
template <class Float, int scale>
HR_DEVICE Value<Float> decimal_to_float(Value<i128> a) {
  if constexpr (is_same<Float, f64> && scale <= 15) {
    const auto narrow = static_cast<i64>(a.value);
    if (narrow == a.value && wrapping(narrow) + (u64{1} << 53) < u64{1} << 54) {
      constexpr auto divisor = static_cast<f64>(static_cast<u64>(ten_to<scale>));
      constexpr f64 reciprocal = 1 / divisor;
      const auto dividend = static_cast<f64>(narrow);
      const f64 estimate = dividend * reciprocal;
      const f64 remainder = multiply_and_add(estimate, -divisor, dividend);
      return {multiply_and_add(remainder, reciprocal, estimate), a.valid};
    }
  }
  return {a.valid ? float_of_any_size<Float, scale>(a.value) : 0, a.valid};
}

}  // namespace headrace::row
