// Bit instructions, with the same meaning on the GPU and on the host device.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace {

#ifdef __CUDACC__
HR_DEVICE int count_ones(u32 x) { return __popc(x); }
HR_DEVICE int leading_zeros(u32 x) { return __clz(static_cast<int>(x)); }
HR_DEVICE int leading_zeros(u64 x) { return __clzll(static_cast<long long>(x)); }
HR_DEVICE int trailing_zeros(u32 x) { return __clz(static_cast<int>(__brev(x))); }
HR_DEVICE u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }
HR_DEVICE u32 funnel_right(u32 low, u32 high, u32 shift) {
  return __funnelshift_r(low, high, shift);
}
HR_DEVICE u32 swap_bytes(u32 x) { return __byte_perm(x, 0, 0x0123); }
#else
HR_DEVICE int count_ones(u32 x) { return __builtin_popcount(x); }
HR_DEVICE int leading_zeros(u32 x) { return x == 0 ? 32 : __builtin_clz(x); }
HR_DEVICE int leading_zeros(u64 x) { return x == 0 ? 64 : __builtin_clzl(x); }
HR_DEVICE int trailing_zeros(u32 x) { return x == 0 ? 32 : __builtin_ctz(x); }
HR_DEVICE u64 multiply_high(u64 a, u64 b) { return static_cast<u64>((u128{a} * b) >> 64); }
// The low word of (high:low) >> (shift mod 32).
HR_DEVICE u32 funnel_right(u32 low, u32 high, u32 shift) {
  return static_cast<u32>(((u64{high} << 32) | low) >> (shift & 31));
}
HR_DEVICE u32 swap_bytes(u32 x) { return __builtin_bswap32(x); }
#endif

}  // namespace headrace
