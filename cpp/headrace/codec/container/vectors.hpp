// Streaming over memory of any alignment, 16 bytes at a time. Each load is aligned, and holds at
// least one byte of the range.
#pragma once

#include "headrace/codec/common/bytes.hpp"
#include "headrace/codec/container/format.hpp"
#include "headrace/codec/container/tuning.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::codec::container {

struct alignas(16) Vector {
  u64 low;
  u64 high;

  [[nodiscard]] HR_DEVICE u64 checksum(u64 offset) const {
    return checksum_term(low, offset) + checksum_term(high, offset + 8);
  }
};

HR_DEVICE u64 load_word(const u8* from) {
  const u32 skew = misalignment(from, 8);
  const auto* words = reinterpret_cast<const u64*>(from - skew);
  return skew == 0 ? words[0] : words[0] >> (8 * skew) | words[1] << (64 - 8 * skew);
}

// Fewer than 16 bytes, and then zeros.
HR_DEVICE Vector load_partial(const u8* from, u32 bytes) {
  Vector vector{};
  HR_UNROLL
  for (u32 i = 0; i < 8; ++i) {
    if (i < bytes) vector.low |= u64{from[i]} << (8 * i);
    if (i + 8 < bytes) vector.high |= u64{from[i + 8]} << (8 * i);
  }
  return vector;
}

// The block calls `visit(index, vector)` once for each of `count` vectors.
template <class Visit>
HR_DEVICE void for_each_vector(const u8* from, u32 count, Visit visit) {
  constexpr u32 threads = tuning::threads;
  if (misalignment(from, 16) != 0) {
    for (u32 i = thread_index(); i < count; i += threads) {
      visit(i, Vector{load_word(from + 16 * i), load_word(from + 16 * i + 8)});
    }
    return;
  }
  const auto* vectors = reinterpret_cast<const Vector*>(from);
  HR_NO_UNROLL
  for (u32 first = thread_index(); first < count; first += threads * tuning::loads_in_flight) {
    Vector held[tuning::loads_in_flight] = {};
    HR_UNROLL
    for (u32 i = 0; i < tuning::loads_in_flight; ++i) {
      if (first + i * threads < count) held[i] = vectors[first + i * threads];
    }
    HR_UNROLL
    for (u32 i = 0; i < tuning::loads_in_flight; ++i) {
      if (first + i * threads < count) visit(first + i * threads, held[i]);
    }
  }
}

}  // namespace headrace::codec::container
