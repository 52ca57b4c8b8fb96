// Sort keys as sequences of 64-bit words, so that rows sort as their words do. A key's words are
// its null flag, and then its number or else its text, padded with zeros, and its size.
#pragma once

#include "headrace/compute/row_comparison.hpp"

namespace headrace {

struct SortWord {
  enum class Part : u8 { null_flag, high, low, text, size };

  KeyColumn key;
  Part part;
  u32 offset = 0;  // Of the text's eight bytes.

  // A null has only its flag.
  [[nodiscard]] HR_DEVICE bool exists(u32 row) const {
    return part == Part::null_flag || key.column.is_valid(row);
  }

  // For an ascending sort.
  [[nodiscard]] HR_DEVICE u64 of(u32 row) const {
    switch (part) {
      case Part::null_flag: return key.column.is_valid(row) != key.nulls_last ? 1 : 0;
      case Part::text: return text_of(key.column.at<StringView>(row));
      case Part::size: return key.column.at<StringView>(row).size;
      default: return ordered_bits(key, row, part == Part::high);
    }
  }

 private:
  [[nodiscard]] HR_DEVICE u64 text_of(const StringView view) const {
    if (view.size <= offset) return 0;
    if (view.is_inline()) {
      if (offset > 0) return u64{swap_bytes(static_cast<u32>(view.rest >> 32))} << 32;
      return (u64{swap_bytes(view.prefix)} << 32) | swap_bytes(static_cast<u32>(view.rest));
    }
    const u8* bytes = reinterpret_cast<const u8*>(view.rest) + offset;
    u64 word = 0;
    HR_UNROLL
    for (u32 i = 0; i < 8; ++i) word = (word << 8) | (i < view.size - offset ? bytes[i] : 0);
    return word;
  }
};

// The bits that `mask` picks from a word's excess over `base`.
struct SortField {
  SortWord word;
  u64 base;
  u64 mask;
};

}  // namespace headrace
