// The 64-bit words of which the heap's state is made: bit arithmetic, and atomics that name their
// memory order. Read-modify-writes return the old value.
#pragma once

#include "headrace/device/atomics.hpp"
#include "headrace/device/bits.hpp"
#include "headrace/device/portable.hpp"

namespace headrace::heap::detail {

inline constexpr u32 word_bits = 64;
inline constexpr u32 word_shift = 6;
inline constexpr u64 all_ones = ~u64{0};

HR_HOST_DEVICE constexpr u64 bit(u32 index) { return u64{1} << (index % word_bits); }
HR_HOST_DEVICE constexpr u64 low_bits(u32 count) {
  return count >= word_bits ? all_ones : bit(count) - 1;
}

HR_DEVICE u32 ones_in(u64 word) {
  return count_ones(static_cast<u32>(word)) + count_ones(static_cast<u32>(word >> 32));
}

// These three need a word that has such a bit.
HR_DEVICE u32 first_one(u64 word) { return word_bits - 1 - leading_zeros(word & (0 - word)); }

HR_DEVICE u32 first_one_cyclic(u64 word, u32 start) {
  const u64 upper = word & ~(bit(start) - 1);
  return first_one(upper != 0 ? upper : word);
}

HR_DEVICE u32 nth_one(u64 word, u32 rank) {
  // A fresh block's free slots are one run.
  if ((((word | (word - 1)) + 1) & word) == 0) return first_one(word) + rank;
  u32 position = 0;
  HR_UNROLL
  for (u32 width = word_bits / 2; width > 0; width /= 2) {
    const u32 below = count_ones(static_cast<u32>((word >> position) & low_bits(width)));
    if (rank >= below) {
      rank -= below;
      position += width;
    }
  }
  return position;
}

HR_DEVICE u64 first_ones(u64 word, u32 count) {
  return ones_in(word) <= count ? word : word & low_bits(nth_one(word, count));
}

HR_HOST_DEVICE constexpr u32 scramble(u32 value) {
  value = (value ^ (value >> 16)) * 0x9e3779b1U;
  value = (value ^ (value >> 15)) * 0x85ebca77U;
  return value ^ (value >> 16);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators.
#ifdef __CUDACC__

HR_DEVICE void let_others_run() {}

#define HR_HEAP_UPDATE(name, instruction, operation)                                             \
  HR_DEVICE u64 name(u64* word, u64 operand) {                                                   \
    u64 old;                                                                                     \
    asm volatile(instruction " %0, [%1], %2;" : "=l"(old) : "l"(word), "l"(operand) : "memory"); \
    return old;                                                                                  \
  }

HR_DEVICE u64 swap_if_acquire(u64* word, u64 expected, u64 value) {
  u64 old;
  asm volatile("atom.acquire.gpu.cas.b64 %0, [%1], %2, %3;"
               : "=l"(old)
               : "l"(word), "l"(expected), "l"(value)
               : "memory");
  return old;
}

HR_DEVICE u64 read_relaxed(const u64* word) {
  u64 value;
  asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
  return value;
}

// A flag among the threads of a block. Whoever fails to take it does without.
HR_DEVICE bool try_take(u32* flag) {
  u32 old;
  asm volatile("atom.acquire.cta.exch.b32 %0, [%1], 1;" : "=r"(old) : "l"(flag) : "memory");
  return old == 0;
}

HR_DEVICE void put_back(u32* flag) {
  asm volatile("st.release.cta.u32 [%0], 0;" : : "l"(flag) : "memory");
}

#else

// A test sets this to make the host device switch threads before each of the heap's atomics.
inline void (*host_thread_switch)() = nullptr;

inline void let_others_run() {
  if (host_thread_switch != nullptr) host_thread_switch();
}

#define HR_HEAP_UPDATE(name, instruction, operation) \
  inline u64 name(u64* word, u64 operand) {          \
    let_others_run();                                \
    return swap_word(word, *word operation operand); \
  }

inline u64 swap_if_acquire(u64* word, u64 expected, u64 value) {
  let_others_run();
  return atomic_compare_swap(word, expected, value);
}

inline u64 read_relaxed(const u64* word) {
  let_others_run();
  return *word;
}

inline bool try_take(u32* flag) {
  let_others_run();
  return atomic_compare_swap(flag, 0U, 1U) == 0;
}

inline void put_back(u32* flag) {
  let_others_run();
  *flag = 0;
}

#endif
// NOLINTEND(bugprone-macro-parentheses)

// Each release costs a fence, which is most of what the allocator costs.
HR_HEAP_UPDATE(or_relaxed, "atom.relaxed.gpu.or.b64", |)
HR_HEAP_UPDATE(and_relaxed, "atom.relaxed.gpu.and.b64", &)
HR_HEAP_UPDATE(and_acquire, "atom.acquire.gpu.and.b64", &)
HR_HEAP_UPDATE(or_release, "atom.release.gpu.or.b64", |)
HR_HEAP_UPDATE(or_acquire, "atom.acquire.gpu.or.b64", |)
HR_HEAP_UPDATE(and_release, "atom.release.gpu.and.b64", &)
HR_HEAP_UPDATE(or_acq_rel, "atom.acq_rel.gpu.or.b64", |)
HR_HEAP_UPDATE(and_acq_rel, "atom.acq_rel.gpu.and.b64", &)
#undef HR_HEAP_UPDATE

HR_DEVICE u64 read_acquire(const u64* word) {
  let_others_run();
  return load_acquire(word);
}

}  // namespace headrace::heap::detail
