// Unsigned arithmetic in 256 bits, for the rare Decimals whose intermediate results outgrow 64.
// These functions are kept out of line, so that they cost the common path no registers.
#pragma once

#include "headrace/compute/row/number.hpp"

namespace headrace::row {

struct Wide {
  u128 low;
  u128 high;
};

struct WideDivision {
  Wide quotient;
  u128 remainder;
};

HR_DEVICE_NOINLINE Wide wide_product(u128 a, u128 b) {
  const u128 mask = ~u64{0};
  const u128 low = (a & mask) * (b & mask);
  const u128 first = (a >> 64) * (b & mask) + (low >> 64);
  const u128 second = (a & mask) * (b >> 64) + (first & mask);
  return {second << 64 | (low & mask), (a >> 64) * (b >> 64) + (first >> 64) + (second >> 64)};
}

// `divisor` is not zero.
HR_DEVICE_NOINLINE WideDivision wide_divide(Wide dividend, u128 divisor) {
  if (dividend.high == 0) {
    const u128 quotient = dividend.low / divisor;
    return {{quotient, 0}, dividend.low - quotient * divisor};
  }
  const u128 high = dividend.high / divisor;
  u128 remainder = dividend.high - high * divisor;
  u128 low = dividend.low;  // Its bits leave at the top as the quotient's enter at the bottom.
  HR_NO_UNROLL
  for (int bit = 0; bit < 128; ++bit) {
    const bool carry = (remainder >> 127) != 0;
    remainder = remainder << 1 | low >> 127;
    low <<= 1;
    if (carry || remainder >= divisor) {
      remainder -= divisor;
      low |= 1;
    }
  }
  return {{low, high}, remainder};
}

}  // namespace headrace::row
