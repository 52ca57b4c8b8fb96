// Transcendental functions. All work in doubles, so a Float32 is rounded only once.
//
// CUDA's logarithm and power may be a bit or two off, which would show in `log10().floor()` or in
// a power of ten that is cast to an integer. So those two carry twice the precision.
#pragma once

#include "headrace/compute/row/number.hpp"

#ifdef __CUDACC__
#define HR_MATHS(name) ::name
#else
#define HR_MATHS(name) __builtin_##name
#endif

namespace headrace::row {

// The sum of a double and a much smaller one.
struct DoubleDouble {
  f64 high;
  f64 low;
};

HR_DEVICE DoubleDouble doubled_sum(f64 larger, f64 smaller) {
  const f64 sum = larger + smaller;
  return {sum, smaller - (sum - larger)};
}

HR_DEVICE DoubleDouble doubled_sum(DoubleDouble larger, DoubleDouble smaller) {
  const DoubleDouble sum = doubled_sum(larger.high, smaller.high);
  return doubled_sum(sum.high, sum.low + (larger.low + smaller.low));
}

HR_DEVICE DoubleDouble doubled_product(DoubleDouble a, DoubleDouble b) {
  const f64 product = a.high * b.high;
  const f64 error = multiply_and_add(a.high, b.high, -product);
  return doubled_sum(product, error + ((a.high * b.low) + (a.low * b.high)));
}

HR_DEVICE DoubleDouble doubled_quotient(f64 a, DoubleDouble b) {
  const f64 quotient = a / b.high;
  const f64 remainder = multiply_and_add(-quotient, b.high, a) - (quotient * b.low);
  return doubled_sum(quotient, remainder / b.high);
}

// With x = 2^k m and s = (m - 1) / (m + 1), log x = k log 2 + 2 (s + s^3 / 3 + s^5 / 5 + ...).
HR_DEVICE_NOINLINE f64 precise_log(f64 x) {
  if (!(x >= 0x1p-1022) || !finite(x)) return HR_MATHS(log)(x);
  constexpr u64 bits_of_root_of_half = 0x3fe6a09e667f3bcd;
  const i64 k = static_cast<i64>(bit_cast<u64>(x) - bits_of_root_of_half) >> 52;
  const f64 m = bit_cast<f64>(bit_cast<u64>(x) - (static_cast<u64>(k) << 52));
  const DoubleDouble s = doubled_quotient(m - 1, doubled_sum(2, m - 1));
  const DoubleDouble square = doubled_product(s, s);
  f64 tail = 0;
  for (int odd = 27; odd >= 5; odd -= 2) tail = (tail + (1.0 / odd)) * square.high;
  constexpr DoubleDouble third{0x1.5555555555555p-2, 0x1.5555555555555p-56};
  const DoubleDouble half =
      doubled_sum(s, doubled_product(doubled_product(s, square), doubled_sum(third, {tail, 0})));
  constexpr DoubleDouble log_of_two{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
  const DoubleDouble twos = doubled_product(log_of_two, {static_cast<f64>(k), 0});
  return doubled_sum(twos, {2 * half.high, 2 * half.low}).high;
}

HR_DEVICE_NOINLINE f64 precise_power(f64 base, f64 exponent) {
  const f64 estimate = HR_MATHS(pow)(base, exponent);
  const f64 size = estimate < 0 ? -estimate : estimate;
  const f64 count = exponent < 0 ? -exponent : exponent;
  const bool is_whole = count <= 1024 && whole<toward_zero>(count) == count;
  if (!is_whole || !(size > 0x1p-900 && size < 0x1p900)) return estimate;
  DoubleDouble result{1, 0};
  DoubleDouble square{base, 0};
  for (auto bits = static_cast<u32>(count); bits != 0; bits /= 2) {
    if (bits % 2 != 0) result = doubled_product(result, square);
    square = doubled_product(square, square);
  }
  return exponent < 0 ? doubled_quotient(1, result).high : result.high;
}

// Plans name a function by its number.
enum class Elementary : u8 {
  sqrt,
  cbrt,
  exp,
  log,
  log1p,
  sin,
  cos,
  tan,
  arcsin,
  arccos,
  arctan,
  sinh,
  cosh,
  tanh,
  arcsinh,
  arccosh,
  arctanh,
  erf,
  erfc,
};

template <Elementary function>
HR_DEVICE f64 elementary_value(f64 x) {
  switch (function) {
    case Elementary::sqrt: return HR_MATHS(sqrt)(x);
    case Elementary::cbrt: return HR_MATHS(cbrt)(x);
    case Elementary::exp: return HR_MATHS(exp)(x);
    case Elementary::log: return precise_log(x);
    case Elementary::log1p: return HR_MATHS(log1p)(x);
    case Elementary::sin: return HR_MATHS(sin)(x);
    case Elementary::cos: return HR_MATHS(cos)(x);
    case Elementary::tan: return HR_MATHS(tan)(x);
    case Elementary::arcsin: return HR_MATHS(asin)(x);
    case Elementary::arccos: return HR_MATHS(acos)(x);
    case Elementary::arctan: return HR_MATHS(atan)(x);
    case Elementary::sinh: return HR_MATHS(sinh)(x);
    case Elementary::cosh: return HR_MATHS(cosh)(x);
    case Elementary::tanh: return HR_MATHS(tanh)(x);
    case Elementary::arcsinh: return HR_MATHS(asinh)(x);
    case Elementary::arccosh: return HR_MATHS(acosh)(x);
    case Elementary::arctanh: return HR_MATHS(atanh)(x);
    case Elementary::erf: return HR_MATHS(erf)(x);
    case Elementary::erfc: break;
  }
  return HR_MATHS(erfc)(x);
}

template <class Float, int function>
HR_DEVICE Value<Float> elementary(Value<Float> a) {
  return {static_cast<Float>(elementary_value<static_cast<Elementary>(function)>(a.value)),
          a.valid};
}

template <class Float>
HR_DEVICE Value<Float> angle_of(Value<Float> y, Value<Float> x) {
  return {static_cast<Float>(HR_MATHS(atan2)(f64{y.value}, f64{x.value})), y.valid && x.valid};
}

// For some scalar exponents, Polars takes a root or multiplies.
template <class Float, int is_scalar>
HR_DEVICE Value<Float> float_power(Value<Float> base, Value<Float> exponent) {
  const bool valid = base.valid && exponent.valid;
  const f64 n = exponent.value;
  if (is_scalar != 0 && n == 0.5) {
    return {static_cast<Float>(elementary_value<Elementary::sqrt>(base.value)), valid};
  }
  if (is_scalar != 0 && n >= 1 && n < 10 && whole<toward_zero>(n) == n) {
    Float result = base.value;
    for (int factors = 1; factors < n; ++factors) result *= base.value;
    return {result, valid};
  }
  return {static_cast<Float>(precise_power(base.value, n)), valid};
}

// The exact remainder, with the sign of the dividend.
template <class Float>
HR_DEVICE Value<Float> float_remainder(Value<Float> a, Value<Float> b) {
  return {static_cast<Float>(HR_MATHS(fmod)(f64{a.value}, f64{b.value})), a.valid && b.valid};
}

// The powers of two and of five are applied apart, and the latter by squaring, as in Polars.
template <class Float>
HR_DEVICE_NOINLINE Value<Float> round_significant_float(Value<Float> a, Value<i32> digits) {
  const f64 x = a.value;
  if (x == 0 || !finite(x)) return a;
  const int zeros =
      digits.value - 1 - static_cast<int>(whole<downward>(HR_MATHS(log10)(x < 0 ? -x : x)));
  f64 fives = 1;
  f64 square = 5;
  for (int bits = zeros < 0 ? -zeros : zeros; bits != 0; bits /= 2) {
    if (bits % 2 != 0) fives *= square;
    square *= square;
  }
  if (zeros < 0) fives = 1 / fives;
  const f64 units = whole<half_away_from_zero>(HR_MATHS(scalbn)(x, zeros) * fives);
  const f64 rounded = HR_MATHS(scalbn)(units / fives, -zeros);
  return {static_cast<Float>(finite(rounded) ? rounded : x), a.valid};
}

}  // namespace headrace::row

#undef HR_MATHS
