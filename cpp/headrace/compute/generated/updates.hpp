// The three ways to update an aggregate's words: alone, in device memory, and in shared memory.
// An integer of several words is in two's complement. Its carries ripple up by separate additions,
// which commute, so the total is right once every update has landed.
#pragma once

#include "headrace/device/atomics.hpp"

namespace headrace::generated {

template <class Update, u32 Words>
HR_DEVICE void add_words(u64* into, const u64* from) {
  u64 carry = 0;
  HR_UNROLL
  for (u32 i = 0; i < Words; ++i) {
    const u64 addend = from[i] + carry;
    const u64 old = Update::add_word(into + i, addend);
    carry = addend < carry || old + addend < old ? 1 : 0;
  }
}

struct PlainUpdate {
  static HR_DEVICE u64 add_word(u64* word, u64 value) {
    const u64 old = *word;
    *word = old + value;
    return old;
  }
  template <u32 Words>
  static HR_DEVICE void add(u64* into, const u64* from) {
    add_words<PlainUpdate, Words>(into, from);
  }
  static HR_DEVICE void count(u64* word, u64 rows) { *word += rows; }
  static HR_DEVICE void add_float(u64* word, u64 bits) {
    *word = bit_cast<u64>(bit_cast<f64>(*word) + bit_cast<f64>(bits));
  }
  static HR_DEVICE f64 fetch_add_float(u64* word, f64 value) {
    const auto old = bit_cast<f64>(*word);
    *word = bit_cast<u64>(old + value);
    return old;
  }
  template <class Change>
  static HR_DEVICE void modify(u64* word, Change change) {
    *word = change(*word);
  }
  static HR_DEVICE void raise_to(u64* word, u64 value) { *word = greater(*word, value); }
  template <class Beats>
  static HR_DEVICE void replace_if(u64* word, u64 value, Beats beats) {
    if (beats(*word)) *word = value;
  }
};

struct AtomicUpdate {
  static HR_DEVICE u64 add_word(u64* word, u64 value) {
    return value == 0 ? 0 : atomic_add(word, value);
  }
  template <u32 Words>
  static HR_DEVICE void add(u64* into, const u64* from) {
    add_words<AtomicUpdate, Words>(into, from);
  }
  static HR_DEVICE void count(u64* word, u64 rows) { add_word(word, rows); }
  static HR_DEVICE void add_float(u64* word, u64 bits) {
    if (bits != 0) atomic_add(reinterpret_cast<f64*>(word), bit_cast<f64>(bits));
  }
  static HR_DEVICE f64 fetch_add_float(u64* word, f64 value) {
    return atomic_add(reinterpret_cast<f64*>(word), value);
  }
  // Each retry means that another of the launch's updates has landed, so there are only so many.
  template <class Change>
  static HR_DEVICE void modify(u64* word, Change change) {
    for (u64 held = atomic_load(word); change(held) != held;) {
      const u64 seen = atomic_compare_swap(word, held, change(held));
      if (seen == held) return;
      held = seen;
    }
  }
  static HR_DEVICE void raise_to(u64* word, u64 value) { atomic_raise(word, value); }
  // Each retry means that another row has improved the word, which happens only so often.
  template <class Beats>
  static HR_DEVICE void replace_if(u64* word, u64 value, Beats beats) {
    for (u64 held = atomic_load(word); beats(held);) {
      const u64 seen = atomic_compare_swap(word, held, value);
      if (seen == held) return;
      held = seen;
    }
  }
};

// Shared memory adds only 32 bits in one instruction. That is all that a small value of either sign
// needs, however wide its sum: what it has above the lowest limb nearly always cancels the carry.
struct SharedUpdate : AtomicUpdate {
  template <u32 Words>
  static HR_DEVICE void add(u64* into, const u64* from) {
    u32* limbs = reinterpret_cast<u32*>(into);
    const bool carry = add_limb(limbs, static_cast<u32>(from[0]));
    const u64 cancelling = carry ? ~u64{0} : 0;
    u64 differs = (from[0] ^ cancelling) >> 32;
    HR_UNROLL
    for (u32 i = 1; i < Words; ++i) differs |= from[i] ^ cancelling;
    if (differs == 0) return;
    const u64 middle = Words > 1 ? from[1] : 0;
    const u64 top = Words > 2 ? from[2] : 0;
    add_upper_limbs(limbs, 2 * Words, from[0], middle, top, carry);
  }

  // A chunk has fewer than 2^31 rows.
  static HR_DEVICE void count(u64* word, u64 rows) {
    atomic_add(reinterpret_cast<u32*>(word), static_cast<u32>(rows));
  }

 private:
  static HR_DEVICE bool add_limb(u32* limb, u32 value) {
    return atomic_add(limb, value) + value < value;
  }

  static HR_DEVICE_NOINLINE void add_upper_limbs(u32* limbs, u32 count, u64 low, u64 middle,
                                                 u64 top, bool carry) {
    HR_NO_UNROLL
    for (u32 i = 1; i < count; ++i) {
      low = (low >> 32) | (middle << 32);
      middle = (middle >> 32) | (top << 32);
      top >>= 32;
      const u32 addend = static_cast<u32>(low) + u32{carry};
      if (addend != 0) carry = add_limb(limbs + i, addend);
    }
  }
};

// How an aggregate's words, from `at`, are merged. `custom` takes code of its own.
struct MergeStep {
  enum Kind : u16 { count, sum_1, sum_2, sum_3, float_sum, raise_1, raise_2, custom };
  Kind kind;
  u16 at;
};

template <class Update, MergeStep::Kind Kind>
HR_DEVICE void merge_words(u64* into, const u64* from) {
  if constexpr (Kind == MergeStep::count) {
    Update::count(into, *from);
  } else if constexpr (Kind <= MergeStep::sum_3) {
    Update::template add<Kind - MergeStep::sum_1 + 1>(into, from);
  } else if constexpr (Kind == MergeStep::float_sum) {
    Update::add_float(into, *from);
  } else if constexpr (Kind != MergeStep::custom) {
    Update::raise_to(into, *from);
    if constexpr (Kind == MergeStep::raise_2) Update::raise_to(into + 1, from[1]);
  }
}

// The same for any number of aggregates, in code that is no longer for more of them.
template <class Update>
HR_DEVICE void merge_steps(const MergeStep* steps, u32 count, u64* into, const u64* from) {
  HR_NO_UNROLL
  for (u32 i = 0; i < count; ++i) {
    u64* words = into + steps[i].at;
    const u64* others = from + steps[i].at;
    switch (steps[i].kind) {
      case MergeStep::count: merge_words<Update, MergeStep::count>(words, others); break;
      case MergeStep::sum_1: merge_words<Update, MergeStep::sum_1>(words, others); break;
      case MergeStep::sum_2: merge_words<Update, MergeStep::sum_2>(words, others); break;
      case MergeStep::sum_3: merge_words<Update, MergeStep::sum_3>(words, others); break;
      case MergeStep::float_sum: merge_words<Update, MergeStep::float_sum>(words, others); break;
      case MergeStep::raise_1: merge_words<Update, MergeStep::raise_1>(words, others); break;
      case MergeStep::raise_2: merge_words<Update, MergeStep::raise_2>(words, others); break;
      case MergeStep::custom: break;
    }
  }
}

}  // namespace headrace::generated
