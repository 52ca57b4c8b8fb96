// The vocabulary of code that compiles under g++, nvcc and NVRTC alike.
// It includes nothing, because generated kernels must compile in milliseconds.
#pragma once

#ifdef __CUDACC__
#define HR_DEVICE __device__ __forceinline__
#define HR_DEVICE_NOINLINE __device__ __noinline__ inline
#define HR_HOST_DEVICE __host__ __device__ __forceinline__
#define HR_DEVICE_TABLE static __device__ const
#define HR_UNROLL _Pragma("unroll")
#define HR_NO_UNROLL _Pragma("unroll 1")
#else
#define HR_DEVICE inline
#define HR_DEVICE_NOINLINE inline
#define HR_HOST_DEVICE inline
#define HR_DEVICE_TABLE static const
#define HR_UNROLL
#define HR_NO_UNROLL
#endif

namespace headrace {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long;
using i128 = __int128;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long;
using u128 = unsigned __int128;
using f32 = float;
using f64 = double;

static_assert(sizeof(i64) == 8, "Headrace needs an LP64 platform");

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;
template <class T>
inline constexpr bool is_float = is_same<T, f32> || is_same<T, f64>;

template <class T>
HR_HOST_DEVICE constexpr bool is_not_a_number(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

template <class T>
HR_HOST_DEVICE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
HR_HOST_DEVICE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
HR_HOST_DEVICE constexpr T divide_up(T value, T step) {
  return (value + step - 1) / step;
}

template <class T>
HR_HOST_DEVICE constexpr T round_up(T value, T step) {
  return divide_up(value, step) * step;
}

HR_HOST_DEVICE void copy_bytes(void* to, const void* from, u64 size) {
#ifdef __CUDACC__
  memcpy(to, from, size);
#else
  __builtin_memcpy(to, from, size);
#endif
}

template <class To, class From>
HR_HOST_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  copy_bytes(&to, &from, sizeof(To));
  return to;
}

}  // namespace headrace
