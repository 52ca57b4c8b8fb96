// Sums with twice a float's digits, from which one pass gives a variance or a covariance. The
// cancellation of sum(x*x) - sum(x)^2/n then costs less than Welford's method loses by rounding.
// A pair of floats travels as the bits of an Int128, so that partial sums are ordinary columns.
#pragma once

#include "headrace/compute/row/number.hpp"

namespace headrace::row {

// The number `high + low`.
struct FloatPair {
  f64 high;
  f64 low;

  static HR_DEVICE FloatPair of_bits(i128 bits) {
    return {bit_cast<f64>(static_cast<u64>(bits)), bit_cast<f64>(static_cast<u64>(bits >> 64))};
  }
  static HR_DEVICE FloatPair of_sum(f64 a, f64 b) {
    const f64 sum = a + b;
    const f64 share_of_b = sum - a;
    return {sum, (a - (sum - share_of_b)) + (b - share_of_b)};
  }
  static HR_DEVICE FloatPair of_product(f64 a, f64 b) {
    return {a * b, multiply_and_add(a, b, -(a * b))};
  }

  [[nodiscard]] HR_DEVICE i128 bits() const {
    return static_cast<i128>((u128{bit_cast<u64>(low)} << 64) | bit_cast<u64>(high));
  }
  [[nodiscard]] HR_DEVICE FloatPair normalised() const { return of_sum(high, low); }
};

template <class Pair>
HR_DEVICE Value<Pair> precise(Value<f64> a) {
  return {FloatPair{a.value, 0}.bits(), a.valid};
}

template <class Pair>
HR_DEVICE Value<Pair> precise_product(Value<f64> a, Value<f64> b) {
  return {FloatPair::of_product(a.value, b.value).bits(), a.valid && b.valid};
}

template <class Pair>
HR_DEVICE Value<Pair> precise_add(Value<i128> a, Value<i128> b) {
  const FloatPair x = FloatPair::of_bits(a.value);
  const FloatPair y = FloatPair::of_bits(b.value);
  const FloatPair main = FloatPair::of_sum(x.high, y.high);
  return {FloatPair::of_sum(main.high, main.low + (x.low + y.low)).bits(), a.valid && b.valid};
}

// Its high part alone, which is NaN or infinite as an ordinary sum would be.
template <class Float>
HR_DEVICE Value<Float> rough_sum(Value<i128> sum) {
  return {FloatPair::of_bits(sum.value).high, sum.valid};
}

// The sum of (x - mean(x)) * (y - mean(y)), from the sums of x, y and x * y.
template <class Float>
HR_DEVICE Value<Float> centred_products(Value<f64> count, Value<i128> sum_x, Value<i128> sum_y,
                                        Value<i128> sum_xy) {
  const FloatPair x = FloatPair::of_bits(sum_x.value).normalised();
  const FloatPair y = FloatPair::of_bits(sum_y.value).normalised();
  const FloatPair xy = FloatPair::of_bits(sum_xy.value).normalised();
  const f64 mean = y.high / count.value;
  const f64 rest_of_mean = (multiply_and_add(-mean, count.value, y.high) + y.low) / count.value;
  const FloatPair main = FloatPair::of_product(x.high, mean);
  const f64 rest = (x.high * rest_of_mean) + (x.low * mean);
  return {((xy.high - main.high) + (xy.low - main.low)) - rest, count.valid};
}

template <class Float>
HR_DEVICE Value<Float> root_of_moment(Value<f64> a) {
#ifdef __CUDACC__
  return {__dsqrt_rn(a.value), a.valid};
#else
  return {__builtin_sqrt(a.value), a.valid};
#endif
}

}  // namespace headrace::row
