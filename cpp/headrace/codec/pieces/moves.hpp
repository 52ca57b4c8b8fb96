// How a warp moves bytes at any alignment. Wide loads are aligned, and each holds a valid byte.
#pragma once

#include "headrace/codec/common/bytes.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::codec::pieces {

inline constexpr u32 vector_bytes = sizeof(Words4);

HR_DEVICE void prefetch([[maybe_unused]] const u8* global) {
#ifdef __CUDACC__
  asm volatile("prefetch.global.L1 [%0];" ::"l"(__cvta_generic_to_global(global)));
#endif
}

// Copies whole vectors from aligned global memory to shared memory, where all lanes then see them.
HR_DEVICE void stage_vectors(Words4* to, const u8* from, u32 bytes) {
  for (u32 at = lane_index() * vector_bytes; at < bytes; at += warp_lanes * vector_bytes) {
#ifdef __CUDACC__
    const u32 target = static_cast<u32>(__cvta_generic_to_shared(to)) + at;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(target),
                 "l"(__cvta_generic_to_global(from + at))
                 : "memory");
#else
    to[at / vector_bytes] = *reinterpret_cast<const Words4*>(from + at);
#endif
  }
#ifdef __CUDACC__
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  sync_warp();
}

HR_DEVICE void copy_by_warp(u8* to, const u8* from, u32 bytes) {
  constexpr u32 words_in_flight = 4;
  const u32 lane = lane_index();
  const u32 head = lesser(bytes, (4 - misalignment(to, 4)) % 4);
  const u32 words = (bytes - head) / 4;
  const u32 skew = misalignment(from + head, 4);
  const u32* low = reinterpret_cast<const u32*>(from + head - skew);
  const u32* high = skew == 0 ? low : low + 1;
  u32* target = reinterpret_cast<u32*>(to + head);
  HR_NO_UNROLL
  for (u32 first = lane; first < words; first += words_in_flight * warp_lanes) {
    u32 held[words_in_flight] = {};
    HR_UNROLL
    for (u32 i = 0; i < words_in_flight; ++i) {
      const u32 at = first + i * warp_lanes;
      if (at < words) held[i] = funnel_right(low[at], high[at], 8 * skew);
    }
    HR_UNROLL
    for (u32 i = 0; i < words_in_flight; ++i) {
      const u32 at = first + i * warp_lanes;
      if (at < words) target[at] = held[i];
    }
  }
  const u32 edge = lane < head ? lane : lane + 4 * words;
  if (edge < bytes) to[edge] = from[edge];
}

// One lane reads up to 16 bytes, at least one. The rest of the vector is undefined.
HR_DEVICE Words4 load_vector(const u8* from, u32 bytes) {
  if (misalignment(from, vector_bytes) == 0) return *reinterpret_cast<const Words4*>(from);
  const u32 skew = misalignment(from, 4);
  const u32* words = reinterpret_cast<const u32*>(from - skew);
  Words4 vector;
  u32 low = words[0];
  HR_UNROLL
  for (u32 i = 0; i < 4; ++i) {
    const u32 high = 4 * (i + 1) < skew + lesser(bytes, vector_bytes) ? words[i + 1] : 0;
    vector.word[i] = funnel_right(low, high, 8 * skew);
    low = high;
  }
  return vector;
}

// One lane writes up to 16 bytes.
HR_DEVICE void store_vector(u8* to, Words4 vector, u32 bytes) {
  if (bytes >= vector_bytes && misalignment(to, vector_bytes) == 0) {
    *reinterpret_cast<Words4*>(to) = vector;
    return;
  }
  const bool holds_words = misalignment(to, 4) == 0;
  HR_UNROLL
  for (u32 i = 0; i < 4; ++i) {
    if (holds_words && 4 * i + 4 <= bytes) {
      reinterpret_cast<u32*>(to)[i] = vector.word[i];
      continue;
    }
    HR_UNROLL
    for (u32 at = 4 * i; at < 4 * i + 4; ++at) {
      if (at < bytes) to[at] = static_cast<u8>(vector.word[i] >> (8 * (at % 4)));
    }
  }
}

}  // namespace headrace::codec::pieces
