// The leading 128 bits of every power of ten that a float's text can need, rounded down. The
// compiler works them out.
#pragma once

#include "headrace/compute/row/number.hpp"

namespace headrace::row {

class PowersOfTen {
 public:
  static constexpr int least = -342;
  static constexpr int greatest = 324;
  static constexpr int greatest_exact = 55;

  // Ten and five have the same leading bits. Both runs start from a power of two that is large
  // enough to keep 128 of them.
  HR_HOST_DEVICE constexpr PowersOfTen() {
    u32 rising[limb_count]{0, 0, 0, 0, 1};
    for (int power = 0, top = 4; power <= greatest; ++power) {
      keep(power, rising, top);
      u64 carry = 0;
      for (int i = 0; i <= top; ++i, carry >>= 32)
        rising[i] = static_cast<u32>(carry += u64{rising[i]} * 5);
      if (carry != 0) rising[++top] = static_cast<u32>(carry);
    }
    u32 falling[limb_count]{};
    falling[limb_count - 1] = 1;
    for (int power = -1, top = limb_count - 1; power >= least; --power) {
      u64 rest = 0;
      for (int i = top; i >= 0; --i, rest %= 5)
        falling[i] = static_cast<u32>((rest = rest << 32 | falling[i]) / 5);
      if (falling[top] == 0) --top;
      keep(power, falling, top);
    }
  }

  [[nodiscard]] HR_DEVICE u128 leading_bits(int power) const {
    return u128{words_[power - least][0]} << 64 | words_[power - least][1];
  }

  // The floor of its logarithm to base 2.
  static HR_DEVICE int binary_exponent(int power) { return (power * 1'741'647) >> 19; }

 private:
  static constexpr int limb_count = 32;

  HR_HOST_DEVICE constexpr void keep(int power, const u32* limbs, int top) {
    int bits = 1;
    for (int step = 16; step > 0; step /= 2)
      bits += limbs[top] >> (bits - 1 + step) != 0 ? step : 0;
    for (int word = 0; word < 2; ++word, top -= 2) {
      const u64 lower = u64{limbs[top - 1]} << 32 | limbs[top - 2];
      words_[power - least][word] = u64{limbs[top]} << (64 - bits) | lower >> bits;
    }
  }

  u64 words_[greatest - least + 1][2]{};
};

HR_DEVICE_TABLE PowersOfTen powers_of_ten{};

// The top 128 of a product's 192 bits.
HR_DEVICE u128 leading_product(u128 a, u64 b) {
  return ((a >> 64) * b) + multiply_high(static_cast<u64>(a), b);
}

template <class Float>
struct FloatLayout {
  static constexpr int fraction_bits = sizeof(Float) == 8 ? 52 : 23;
  static constexpr int least_exponent = sizeof(Float) == 8 ? -1074 : -149;  // Of the last bit.
  static constexpr u64 sign = u64{1} << ((8 * sizeof(Float)) - 1);
  static constexpr u64 infinity = sign - (u64{1} << fraction_bits);
};

}  // namespace headrace::row
