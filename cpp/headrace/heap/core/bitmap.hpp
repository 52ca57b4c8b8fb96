// A set of block numbers, as a bitmap under levels of summaries. A bit of a summary says whether a
// word of the level below has any bit set, and the top level is one word.
//
// A bit that restates other state is kept by one rule: whoever changes that state writes the bit,
// reads the state again, and repeats if the two differ. So nobody waits for anybody, and every bit
// is right whenever no thread is in the middle of that.
#pragma once

#include "headrace/heap/core/words.hpp"

namespace headrace::heap::detail {

class Bitmap {
 public:
  static constexpr u32 most_levels = 4;
  static constexpr u32 most_bits = 1U << (word_shift * most_levels);
  // What a search gives in place of an index.
  static constexpr u32 none = ~0U;
  static constexpr u32 missed = none - 1;  // It met a summary that was out of date.

  HR_HOST_DEVICE Bitmap(u64* words, u32 bits) : words_(words), bits_(bits) {}

  static HR_HOST_DEVICE constexpr u32 words_in(u32 bits, u32 level) {
    return ((bits - 1) >> (word_shift * (level + 1))) + 1;
  }

  // Of the levels below `level`.
  static HR_HOST_DEVICE constexpr u32 words_before(u32 bits, u32 level) {
    u32 total = 0;
    HR_UNROLL
    for (u32 below = 0; below < most_levels; ++below) {
      total += below < level ? words_in(bits, below) : 0;
    }
    return total;
  }

  [[nodiscard]] HR_HOST_DEVICE u64* level(u32 height) const {
    return words_ + words_before(bits_, height);
  }
  [[nodiscard]] HR_HOST_DEVICE bool is_top(u32 height) const {
    return words_in(bits_, height) == 1;
  }

  // Some member, as close to `near` as the first `levels` levels show. In each word the search
  // starts at a position that `turn` rotates, so that searchers spread over the members.
  [[nodiscard]] HR_DEVICE u32 find(u32 near, u32 turn, u32 levels, bool repairs) const {
    u32 height = 0;
    u32 index = near >> word_shift;
    u64 word = read_relaxed(words_ + index);
    while (word == 0) {
      if (is_top(height) || height + 1 == levels) return none;
      ++height;
      index >>= word_shift;
      word = read_relaxed(level(height) + index);
    }
    for (;;) {
      const u32 shift = word_shift * height;
      index = (index << word_shift) | first_one_cyclic(word, (near >> shift) + (turn >> shift));
      if (height == 0) return index;
      word = read_relaxed(level(--height) + index);
      if (word != 0) continue;
      if (repairs) summarise(height, index, false);
      return missed;
    }
  }

  // The least member from `index` on, in a bitmap that is at rest.
  [[nodiscard]] HR_DEVICE u32 next(u32 index) const {
    u32 height = 0;
    u64 word = 0;
    for (;; ++height, index = (index >> word_shift) + 1) {
      if (index >> word_shift >= words_in(bits_, height)) return none;
      word = level(height)[index >> word_shift] & ~(bit(index) - 1);
      if (word != 0) break;
      if (is_top(height)) return none;
    }
    index = (index & ~(word_bits - 1)) | first_one(word);
    while (height-- > 0) index = (index << word_shift) | first_one(level(height)[index]);
    return index;
  }

  // For a bit that only the caller may write. It orders nothing.
  HR_DEVICE void assign(u32 index, bool value) const {
    u64* word = words_ + (index >> word_shift);
    follow(value ? or_relaxed(word, bit(index)) : and_relaxed(word, ~bit(index)), index, value);
  }

  // Hands a member over, with all that the caller has written, to whoever claims it.
  HR_DEVICE void offer(u32 index) const {
    follow(or_release(words_ + (index >> word_shift), bit(index)), index, true);
  }

  // Returns whether this call was the one to remove it.
  [[nodiscard]] HR_DEVICE bool claim(u32 index) const {
    const u64 old = and_acquire(words_ + (index >> word_shift), ~bit(index));
    follow(old, index, false);
    return (old & bit(index)) != 0;
  }

  // Makes a bit restate `truth()`, which the caller has just made `expected`.
  template <class Truth>
  HR_DEVICE void restate(u32 index, bool expected, Truth truth) const {
    if (settle(words_, index, expected, truth)) summarise(0, index >> word_shift, expected);
  }

 private:
  static HR_DEVICE u64 write(u64* words, u32 index, bool value) {
    u64* word = words + (index >> word_shift);
    return value ? or_acq_rel(word, bit(index)) : and_acq_rel(word, ~bit(index));
  }

  static HR_DEVICE bool flips_emptiness(u64 old, u32 index, bool value) {
    return old == (value ? 0 : bit(index));
  }

  HR_DEVICE void follow(u64 old, u32 index, bool value) const {
    if (flips_emptiness(old, index, value)) summarise(0, index >> word_shift, value);
  }

  // It repeats only if another thread has changed the truth meanwhile. Returns whether the bit's
  // word became empty or ceased to be.
  template <class Truth>
  static HR_DEVICE bool settle(u64* words, u32 index, bool value, Truth truth) {
    bool flipped = false;
    for (;; value = !value) {
      flipped |= flips_emptiness(write(words, index, value), index, value);
      if (truth() == value) return flipped;
    }
  }

  HR_DEVICE void summarise(u32 height, u32 index, bool expected) const {
    for (; !is_top(height); ++height, index >>= word_shift) {
      const u64* word = level(height) + index;
      const auto has_members = [word] { return read_relaxed(word) != 0; };
      if (!settle(level(height + 1), index, expected, has_members)) return;
    }
  }

  u64* words_;
  u32 bits_;
};

}  // namespace headrace::heap::detail
