// The copy of a stored block's bytes.
#pragma once

#include "headrace/device/simt.hpp"

namespace headrace::codec::deflate {

// By a block of `Threads`. The ranges do not overlap.
template <u32 Threads>
HR_DEVICE void copy_apart(u8* to, const u8* from, u32 count) {
  constexpr u32 depth = 8;
  for (u32 at = thread_index(); at < count; at += depth * Threads) {
    u8 held[depth] = {};
    HR_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      if (at + i * Threads < count) held[i] = (from + at)[i * Threads];
    }
    HR_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      if (at + i * Threads < count) (to + at)[i * Threads] = held[i];
    }
  }
}

}  // namespace headrace::codec::deflate
