// Text as the nearest float. A 128-bit product settles nearly every case, and the rest are compared
// digit by digit with the midpoint of two floats.
#pragma once

#include "headrace/compute/row/number_text.hpp"
#include "headrace/compute/row/powers_of_ten.hpp"

namespace headrace::row {

// The sign of a numeral's size less `odd` times 2^exponent, which is at most 768 digits long.
HR_DEVICE_NOINLINE int compare_with_midpoint(Numeral numeral, u64 odd, int exponent) {
  constexpr u32 limb_digits = 9;
  constexpr auto base = static_cast<u32>(ten_to<limb_digits>);
  constexpr int most_at_once = 13;  // 5^13 fits 32 bits.
  u32 limbs[88];
  int count = 0;
  HR_NO_UNROLL
  for (; odd != 0; odd /= base) limbs[count++] = static_cast<u32>(odd % base);
  // Halving is multiplying by five and moving the point.
  HR_NO_UNROLL
  for (int left = greater(exponent, -exponent); left > 0; left -= most_at_once) {
    u32 factor = 1;
    HR_NO_UNROLL
    for (int i = 0; i < lesser(left, most_at_once); ++i) factor *= exponent < 0 ? 5 : 2;
    u64 carry = 0;
    HR_NO_UNROLL
    for (int i = 0; i < count; ++i, carry /= base) {
      carry += u64{limbs[i]} * factor;
      limbs[i] = static_cast<u32>(carry % base);
    }
    HR_NO_UNROLL
    for (; carry != 0; carry /= base) limbs[count++] = static_cast<u32>(carry % base);
  }

  u32 digits = count_digits(limbs[count - 1]);
  const i64 places = (i64{count - 1} * limb_digits) + digits + lesser(exponent, 0);
  if (places != numeral.places) return numeral.places < places ? -1 : 1;
  DigitReader reader{numeral.digits};
  HR_NO_UNROLL
  for (; count-- > 0; digits = limb_digits) {
    u32 limb = 0;
    HR_NO_UNROLL
    for (u32 i = 0; i < digits; ++i) limb = (10 * limb) + reader.next();
    if (limb != limbs[count]) return limb < limbs[count] ? -1 : 1;
  }
  return reader.has_only_zeros_left() ? 0 : 1;
}

// Without the sign.
template <class Float>
HR_DEVICE u64 nearest_float_bits(Numeral numeral) {
  using Layout = FloatLayout<Float>;
  constexpr int leading_digits = 19;
  constexpr int most_places = sizeof(Float) == 8 ? 309 : 39;
  if (numeral.digits.size == 0 || numeral.places - leading_digits < PowersOfTen::least) return 0;
  if (numeral.places > most_places) return Layout::infinity;
  DigitReader reader{numeral.digits};
  u64 leading = 0;
  auto power = static_cast<int>(numeral.places);
  HR_NO_UNROLL
  for (int i = 0; i < leading_digits && reader.at < numeral.digits.size; ++i, --power) {
    leading = (10 * leading) + reader.next();
  }

  // The value is from `low` up to `low + doubt`, times 2^exponent.
  const int zeros = leading_zeros(leading);
  const u128 low = leading_product(powers_of_ten.leading_bits(power), leading << zeros) >> 2;
  const u128 doubt = reader.has_only_zeros_left() ? 2 : u128{1} << 67;
  const int exponent = PowersOfTen::binary_exponent(power) - zeros - 61;
  const int dropped =
      greater(bit_length(low) - Layout::fraction_bits - 1, Layout::least_exponent - exponent);
  if (dropped > 127) return 0;
  const auto significand = static_cast<u64>(low >> dropped);
  const u128 half = u128{1} << (dropped - 1);
  const u128 rest = low & ((2 * half) - 1);
  int side = rest > half ? 1 : -1;
  if (rest <= half && rest + doubt > half) {
    side = compare_with_midpoint(numeral, (2 * significand) + 1, exponent + dropped - 1);
  }
  const u64 rounded = significand + u64{side > 0 || (side == 0 && significand % 2 == 1)};
  // The hidden bit, and any carry, add themselves to the exponent's field.
  const u64 field = exponent + dropped - Layout::least_exponent;
  return lesser((field << Layout::fraction_bits) + rounded, Layout::infinity);
}

// Also "inf", "infinity" and "nan", in any case.
template <class Float>
HR_DEVICE_NOINLINE Value<Float> parse_float(Value<Text> a) {
  using Layout = FloatLayout<Float>;
  const Text text = a.value;
  if (!a.valid || text.size == 0) return {};
  const Numeral numeral = read_numeral(text);
  const u32 first = numeral.negative || text.bytes[0] == '+' ? 1 : 0;
  const u32 letters = text.size - first;
  u64 bits = numeral.negative ? Layout::sign : 0;
  if (numeral.valid) {
    bits |= nearest_float_bits<Float>(numeral);
  } else if ((letters == 3 || letters == 8) && has_letters_at(text, first, "infinity", letters)) {
    bits |= Layout::infinity;
  } else if (letters == 3 && has_letters_at(text, first, "nan", letters)) {
    bits |= Layout::infinity | u64{1} << (Layout::fraction_bits - 1);
  } else {
    return {};
  }
  Float result;
  copy_bytes(&result, &bits, sizeof(Float));
  return {result, true};
}

}  // namespace headrace::row
