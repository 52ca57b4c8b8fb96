// Characters of UTF-8 text, and tables of them. Malformed text never leads outside its bytes.
#pragma once

#include "headrace/compute/row/arena.hpp"
#include "headrace/compute/row/text.hpp"

namespace headrace::row {

HR_DEVICE Text text_between(Text text, u32 start, u32 end) {
  return {text.bytes + start, end - start};
}

// The start of the character after, or before, the one at `at`.
HR_DEVICE u32 character_after(Text text, u32 at) {
  ++at;
  HR_NO_UNROLL
  while (at < text.size && !starts_character(text.bytes[at])) ++at;
  return at;
}

HR_DEVICE u32 character_before(Text text, u32 at) {
  --at;
  HR_NO_UNROLL
  while (at > 0 && !starts_character(text.bytes[at])) --at;
  return at;
}

HR_DEVICE u32 code_point_at(Text text, u32 at) {
  const u32 lead = text.bytes[at];
  if (lead < 0x80) return lead;
  const u32 following = 1 + u32{lead >= 0xE0} + u32{lead >= 0xF0};
  u32 code_point = lead & (0x3FU >> following);
  HR_NO_UNROLL
  for (u32 i = 1; i <= following && at + i < text.size; ++i) {
    code_point = code_point << 6 | (text.bytes[at + i] & 0x3FU);
  }
  return code_point;
}

HR_DEVICE bool is_ascii_text(Text text) {
  u64 bits = 0;
  HR_NO_UNROLL
  for (u64 at = 0; at < text.size; at += 8) bits |= word_of(text, at);
  return (bits & 0x8080808080808080) == 0;
}

HR_DEVICE bool is_ascii_digit(u32 c) { return c - '0' < 10; }
HR_DEVICE bool is_ascii_letter(u32 c) { return (c | 0x20) - 'a' < 26; }

// As a digit of a base up to 36, and otherwise 36.
HR_DEVICE u32 digit_value(u32 c) {
  if (is_ascii_digit(c)) return c - '0';
  return is_ascii_letter(c) ? (c | 0x20) - 'a' + 10 : 36;
}

// Unicode's White_Space.
HR_DEVICE bool is_white_space(u32 c) {
  if (c < 0x80) return c == ' ' || c - '\t' < 5;
  return c == 0x85 || c == 0xA0 || c == 0x1680 || c - 0x2000 <= 0xA || c - 0x2028 < 2 ||
         c == 0x202F || c == 0x205F || c == 0x3000;
}

// Whether the text goes on at `at` with `size` letters, in either case.
HR_DEVICE bool has_letters_at(Text text, u32 at, const char* letters, u32 size) {
  if (text.size - at < size) return false;
  HR_NO_UNROLL
  for (u32 i = 0; i < size; ++i) {
    if ((text.bytes[at + i] | 0x20) != (letters[i] | 0x20)) return false;
  }
  return true;
}

// Looks a character up in a Binary literal that holds:
//   u32 count, starts[count], values[count];  // Each value holds from its start up to the next.
HR_DEVICE_NOINLINE u32 character_entry(Text table, u32 code_point) {
  const auto* words = reinterpret_cast<const u32*>(table.bytes);
  u32 first = 1;
  HR_NO_UNROLL
  for (u32 count = words[0]; count > 1; count -= count / 2) {
    if (words[first + (count / 2)] <= code_point) first += count / 2;
  }
  return words[first + words[0]];
}

// A stretch of a text, in bytes.
struct TextSpan {
  u32 start;
  u32 end;
};

inline constexpr u32 no_position = ~0U;

// Where `part` first occurs, at `from` or later.
HR_DEVICE_NOINLINE u32 next_occurrence(Text text, Text part, u32 from) {
  if (from > text.size || part.size > text.size - from) return no_position;
  if (part.size == 0) return from;
  constexpr u64 ones = 0x0101010101010101;
  const u32 last_start = text.size - part.size;
  const u64 firsts = part.bytes[0] * ones;
  HR_NO_UNROLL
  for (u32 at = from; at <= last_start; at += 8) {
    const u64 differences = word_of(text, at) ^ firsts;
    // A bit for each zero byte, and perhaps for some after one.
    u64 hits = (differences - ones) & ~differences & (ones << 7);
    HR_NO_UNROLL
    for (; hits != 0; hits &= hits - 1) {
      const u32 start = at + ((63 - leading_zeros(hits & -hits)) / 8);
      if (start <= last_start && same_bytes(text.bytes + start, part.bytes, part.size))
        return start;
    }
  }
  return no_position;
}

}  // namespace headrace::row
