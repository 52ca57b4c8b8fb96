// Reading bytes and bit fields. Wide loads are aligned, and each holds at least one valid byte.
#pragma once

#include "headrace/codec/chunk.hpp"
#include "headrace/device/atomics.hpp"
#include "headrace/device/bits.hpp"

namespace headrace::codec {

struct alignas(16) Words4 {
  u32 word[4];
};

HR_DEVICE u32 misalignment(const void* pointer, u32 alignment) {
  return static_cast<u32>(reinterpret_cast<u64>(pointer)) & (alignment - 1);
}

// `count` is at most 31.
HR_DEVICE u32 low_bits(u32 value, u32 count) { return value & ((1U << count) - 1); }

HR_DEVICE u32 highest_bit(u32 value) { return 31 - static_cast<u32>(leading_zeros(value)); }

// The high word of (high:low) << (shift mod 32).
HR_DEVICE u32 funnel_left(u32 low, u32 high, u32 shift) {
#ifdef __CUDACC__
  return __funnelshift_l(low, high, shift);
#else
  return static_cast<u32>((((u64{high} << 32) | low) << (shift & 31)) >> 32);
#endif
}

// Each hexadecimal digit of `choice` picks a byte of the result from the eight of (high:low).
HR_DEVICE u32 pick_bytes(u32 low, u32 high, u32 choice) {
#ifdef __CUDACC__
  return __byte_perm(low, high, choice);
#else
  const u64 bytes = u64{high} << 32 | low;
  u32 picked = 0;
  for (u32 i = 0; i < 4; ++i) {
    picked |= (static_cast<u32>(bytes >> (8 * ((choice >> (4 * i)) & 7))) & 0xff) << (8 * i);
  }
  return picked;
#endif
}

// Tells the compiler what a pointer that was read from memory points to, so that it may reorder
// its accesses with those to shared memory.
template <class T>
HR_DEVICE T* in_global_memory(T* pointer) {
#ifdef __CUDACC__
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

struct Bytes {
  const u8* data;
  u32 size;

  [[nodiscard]] HR_DEVICE bool holds(u32 position, u32 count) const {
    return position <= size && count <= size - position;
  }

  [[nodiscard]] HR_DEVICE u32 byte_at(u32 position) const {
    return position < size ? data[position] : 0;
  }

  // Little-endian. Bytes past the end read as zero.
  [[nodiscard]] HR_DEVICE u32 word_at(u32 position) const {
    return byte_at(position) | byte_at(position + 1) << 8 | byte_at(position + 2) << 16 |
           byte_at(position + 3) << 24;
  }
};

HR_DEVICE Bytes input_of(const Chunk& chunk) {
  return {in_global_memory(chunk.input), chunk.input_bytes};
}

HR_DEVICE bool is_too_large(const Chunk& chunk) {
  return chunk.input_bytes > max_chunk_bytes || chunk.output_bytes > max_chunk_bytes;
}

// Of several failures the greatest stays, so the outcome does not depend on timing.
HR_DEVICE void report(Status* status, Status failure) {
  atomic_max(reinterpret_cast<u32*>(status), static_cast<u32>(failure));
}

}  // namespace headrace::codec
