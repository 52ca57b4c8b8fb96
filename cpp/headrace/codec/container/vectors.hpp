// Streaming over memory of any alignment, 16 bytes at a time. Each load is aligned, and holds at
// least one byte of the range.
#pragma once

#include "headrace/codec/common/bytes.hpp"
#include "headrace/codec/container/format.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::codec::container {

inline constexpr u32 loads_in_flight = 8;

struct alignas(16) Vector {
  u64 low;
  u64 high;

  [[nodiscard]] HR_DEVICE u64 checksum(u64 offset) const {
    return checksum_term(low, offset) + checksum_term(high, offset + 8);
  }
};

// The word that starts `skew` bytes into two.
HR_DEVICE u64 join(u64 low, u64 high, u32 skew) {
  return skew == 0 ? low : low >> (8 * skew) | high << (64 - 8 * skew);
}

HR_DEVICE u64 load_word(const u8* from) {
  const u32 skew = misalignment(from, 8);
  const auto* words = reinterpret_cast<const u64*>(from - skew);
  return join(words[0], skew == 0 ? 0 : words[1], skew);
}

// From 1 to 15 bytes, and then zeros.
HR_DEVICE Vector load_partial(const u8* from, u32 bytes) {
  const u32 skew = misalignment(from, 8);
  const auto* words = reinterpret_cast<const u64*>(from - skew);
  const u64 first = words[0];
  const u64 second = skew + bytes > 8 ? words[1] : 0;
  const u64 third = skew + bytes > 16 ? words[2] : 0;
  const Vector vector{join(first, second, skew), join(second, third, skew)};
  const u64 mask = (u64{1} << (8 * (bytes % 8))) - 1;
  return bytes < 8 ? Vector{vector.low & mask, 0} : Vector{vector.low, vector.high & mask};
}

// Each group of so many neighbouring threads calls `visit(index, vector)` once for each vector.
template <u32 threads, class Visit>
HR_DEVICE void for_each_vector(const u8* from, u32 count, Visit visit) {
  const u32 rank = thread_index() % threads;
  if (misalignment(from, 16) != 0) {
    for (u32 i = rank; i < count; i += threads) {
      visit(i, Vector{load_word(from + 16 * i), load_word(from + 16 * i + 8)});
    }
    return;
  }
  const auto* vectors = reinterpret_cast<const Vector*>(from);
  HR_NO_UNROLL
  for (u32 first = rank; first < count; first += threads * loads_in_flight) {
    Vector held[loads_in_flight] = {};
    HR_UNROLL
    for (u32 i = 0; i < loads_in_flight; ++i) {
      if (first + i * threads < count) held[i] = vectors[first + i * threads];
    }
    HR_UNROLL
    for (u32 i = 0; i < loads_in_flight; ++i) {
      if (first + i * threads < count) visit(first + i * threads, held[i]);
    }
  }
}

// This thread's part of the checksum of a range's whole vectors.
template <u32 threads>
HR_DEVICE u64 add_up(const u8* container, u64 offset, u64 bytes) {
  u64 sum = 0;
  for_each_vector<threads>(
      container + offset, static_cast<u32>(bytes / 16),
      [&](u32 index, const Vector& vector) { sum += vector.checksum(offset + 16 * index); });
  return sum;
}

}  // namespace headrace::codec::container
