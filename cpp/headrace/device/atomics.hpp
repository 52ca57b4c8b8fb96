// Atomics on u32 and u64 words (and f64 addition) in global or shared memory. They are relaxed
// unless named otherwise, and return the old value. The host device runs one thread at a time.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace {

#ifdef __CUDACC__

// CUDA declares its 64-bit atomics on `unsigned long long`.
HR_DEVICE u32* cuda_word(u32* word) { return word; }
HR_DEVICE f64* cuda_word(f64* word) { return word; }
HR_DEVICE unsigned long long* cuda_word(u64* word) {
  return reinterpret_cast<unsigned long long*>(word);
}

template <class T>
HR_DEVICE T atomic_add(T* word, T value) {
  return atomicAdd(cuda_word(word), value);
}
template <class T>
HR_DEVICE T atomic_min(T* word, T value) {
  return atomicMin(cuda_word(word), value);
}
template <class T>
HR_DEVICE T atomic_max(T* word, T value) {
  return atomicMax(cuda_word(word), value);
}
template <class T>
HR_DEVICE T atomic_or(T* word, T value) {
  return atomicOr(cuda_word(word), value);
}
template <class T>
HR_DEVICE T atomic_compare_swap(T* word, T expected, T value) {
  return atomicCAS(cuda_word(word), expected, value);
}

HR_DEVICE void fence_block() { asm volatile("fence.acq_rel.cta;" ::: "memory"); }
HR_DEVICE void fence_device() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }

HR_DEVICE u32 load_acquire(const u32* word) {
  u32 value;
  asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
  return value;
}
HR_DEVICE void store_release(u32* word, u32 value) {
  asm volatile("st.release.gpu.u32 [%0], %1;" ::"l"(word), "r"(value) : "memory");
}
HR_DEVICE u64 load_acquire(const u64* word) {
  u64 value;
  asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
  return value;
}
HR_DEVICE void store_release(u64* word, u64 value) {
  asm volatile("st.release.gpu.u64 [%0], %1;" ::"l"(word), "l"(value) : "memory");
}

#else

template <class T>
HR_DEVICE T swap_word(T* word, T value) {
  const T old = *word;
  *word = value;
  return old;
}

template <class T>
HR_DEVICE T atomic_add(T* word, T value) {
  return swap_word<T>(word, *word + value);
}
template <class T>
HR_DEVICE T atomic_min(T* word, T value) {
  return swap_word<T>(word, lesser(*word, value));
}
template <class T>
HR_DEVICE T atomic_max(T* word, T value) {
  return swap_word<T>(word, greater(*word, value));
}
template <class T>
HR_DEVICE T atomic_or(T* word, T value) {
  return swap_word<T>(word, *word | value);
}
template <class T>
HR_DEVICE T atomic_compare_swap(T* word, T expected, T value) {
  return swap_word<T>(word, *word == expected ? value : *word);
}

HR_DEVICE void fence_block() {}
HR_DEVICE void fence_device() {}
HR_DEVICE u32 load_acquire(const u32* word) { return *word; }
HR_DEVICE void store_release(u32* word, u32 value) { *word = value; }
HR_DEVICE u64 load_acquire(const u64* word) { return *word; }
HR_DEVICE void store_release(u64* word, u64 value) { *word = value; }

#endif

template <class T>
HR_DEVICE T atomic_load(const T* word) {
  return *static_cast<const volatile T*>(word);
}

template <class T>
HR_DEVICE void atomic_store(T* word, T value) {
  *static_cast<volatile T*>(word) = value;
}

// For a word that seldom changes, where a load saves most of the atomics.
template <class T>
HR_DEVICE void atomic_raise(T* word, T value) {
  if (atomic_load(word) < value) atomic_max(word, value);
}

}  // namespace headrace
