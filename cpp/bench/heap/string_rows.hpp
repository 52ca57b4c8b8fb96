// The work of a group-by that keeps one long string for each group, without its hash table. In each
// chunk a group elects its best row, as in the engine, and a store keeps that row's string if it is
// better than the one that the group has.
#pragma once

#include "bench/heap/rig.hpp"
#include "headrace/compute/generated/accumulators.hpp"

namespace headrace::bench {

// With `last`, every elected row replaces a string, and with `first` none does. With `min` of
// random strings, the nth chunk replaces about one in n.
enum class Keep : u8 { first, min, last };

struct StringGroup {
  u64 ticket;  // The elected row's rank and index.
  u64 rank;    // Of the kept string. Higher is better, and zero means that there is none.
  u64 flag;    // With the view, a kept string as the engine has it.
  u64 view[2];
};

struct StringRows {
  static constexpr u32 least_bytes = 16;
  static constexpr u32 most_bytes = 101;

  u8* texts;  // `most_bytes` apart.
  u32 count;
  u32 first;  // The number of the chunk's first row, from 1.
  u32 groups;
  Keep keep;

  [[nodiscard]] HR_DEVICE u32 chance(u32 index, u32 salt) const {
    return heap::detail::scramble(heap::detail::scramble(first + index) + salt);
  }
  [[nodiscard]] HR_DEVICE u32 group(u32 index) const { return chance(index, 1) % groups; }

  [[nodiscard]] HR_DEVICE u32 rank(u32 index) const {
    if (keep == Keep::min) return heap::detail::scramble(first + index);
    return keep == Keep::last ? first + index : ~(first + index);
  }
  [[nodiscard]] HR_DEVICE u64 ticket(u32 index) const { return (u64{rank(index)} << 32) | index; }

  HR_DEVICE void view(u32 index, u64* words) const {
    words[0] = least_bytes + (chance(index, 2) % (most_bytes - least_bytes + 1));
    words[1] = reinterpret_cast<u64>(texts + (u64{index} * most_bytes));
  }

  // Its group, if the row is elected and better than what that has.
  [[nodiscard]] HR_DEVICE StringGroup* wins(u32 index, StringGroup* table) const {
    StringGroup* own = table + group(index);
    return own->ticket == ticket(index) && own->rank < rank(index) ? own : nullptr;
  }
};

struct WriteTexts {
  StringRows rows;

  HR_DEVICE void operator()(i64 byte) const {
    rows.texts[byte] = static_cast<u8>(heap::detail::scramble(rows.first + byte));
  }
};

struct Elect {
  StringRows rows;
  StringGroup* table;

  HR_DEVICE void operator()(i64 index) const {
    atomic_raise(&table[rows.group(index)].ticket, rows.ticket(index));
  }
};

struct SumTexts {
  const StringGroup* table;
  u64* sum;

  HR_DEVICE void operator()(i64 index) const {
    const row::Text text = generated::long_string(table[index].view);
    u64 hash = 0;
    for (u64 at = 0; at < text.size; at += sizeof(u64)) hash = (hash * 31) + row::word_of(text, at);
    atomic_add(sum, hash);
  }
};

}  // namespace headrace::bench
