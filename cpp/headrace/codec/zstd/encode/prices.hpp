// Sizes that are estimated from counts. A price is in 256ths of a bit, and is computed in integers
// so that every device makes the same choices.
#pragma once

#include "headrace/codec/common/bytes.hpp"

namespace headrace::codec::zstd {

inline constexpr u32 price_of_bit = 256;

// The binary logarithm as a price, to within a hundredth of a bit. It never falls as `value` rises
// from 1.
HR_DEVICE u32 log_price(u32 value) {
  const u32 whole = highest_bit(value);
  const u32 fraction = (value << (31 - whole) >> 23) & 0xff;
  return whole * price_of_bit + fraction + (fraction * (256 - fraction) * 89 >> 16);
}

// Of one occurrence of a symbol that makes up `count` of `total`.
HR_DEVICE u32 symbol_price(u32 count, u32 total) { return log_price(total) - log_price(count); }

}  // namespace headrace::codec::zstd
