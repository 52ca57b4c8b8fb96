// Text from a file as a String value.
#pragma once

#include "headrace/column/string_view.hpp"
#include "headrace/compute/row/characters.hpp"
#include "headrace/io/parquet/kernels/bytes.hpp"
#include "headrace/io/text/kernels/line_format.hpp"

namespace headrace::text {

using row::Text;

HR_DEVICE bool is_utf8(Text text) { return parquet::is_utf8(text.bytes, text.size); }

// Goes a word at a time to the first byte whose top bit `marks` sets, and returns that byte.
// There must be one.
template <class Marks>
HR_DEVICE u8 advance_to(const u8*& at, Marks marks) {
  HR_NO_UNROLL
  while (true) {
    const auto skipped = static_cast<u32>(reinterpret_cast<u64>(at) % sizeof(u64));
    const u64 word = *reinterpret_cast<const u64*>(at - skipped);
    const u64 hits = marks(word) & (~u64{0} << (8 * skipped));
    const u32 index = hits == 0 ? sizeof(u64) : (63 - leading_zeros(hits & -hits)) / 8;
    at += index - skipped;
    if (hits != 0) return static_cast<u8>(word >> (8 * index));
  }
}

// `byte` is not zero.
HR_DEVICE bool holds_byte(Text text, u8 byte) {
  HR_NO_UNROLL
  for (u32 at = 0; at < text.size; at += sizeof(u64)) {
    if (bytes_equal(row::word_of(text, at), byte) != 0) return true;
  }
  return false;
}

// The bits of its `StringView`.
HR_DEVICE u128 view_of(Text text) {
  constexpr u32 prefix_bytes = sizeof(u32);
  if (text.size == 0) return 0;
  const u64 prefix = parquet::load_little_endian<u32>(text.bytes, lesser(text.size, prefix_bytes));
  u64 rest = 0;
  if (text.size > StringView::inline_bytes) {
    rest = reinterpret_cast<u64>(text.bytes);
  } else if (text.size > prefix_bytes) {
    rest = parquet::load_little_endian<u64>(text.bytes + prefix_bytes, text.size - prefix_bytes);
  }
  return u128{rest} << 64 | prefix << 32 | text.size;
}

// Puts U+FFFD for each stray byte, and for each start of a character that breaks off.
HR_DEVICE void add_as_utf8(row::Builder& out, Text text) {
  HR_NO_UNROLL
  for (u32 at = 0; at < text.size;) {
    const u8* next = text.bytes + at;
    const u32 left = text.size - at;
    const u32 size = *next < 0x80 ? 1 : parquet::multibyte_character_size(next, left);
    for (u32 i = 0; i < size; ++i) out.add(next[i]);
    at += size;
    if (size > 0) continue;
    const u8 completed[] = {*next, left > 1 ? next[1] : u8{0}, 0x80, 0x80};
    const bool has_two = parquet::multibyte_character_size(completed, sizeof(completed)) > 0;
    at += 1 + u32{has_two} + u32{has_two && left > 2 && !row::starts_character(next[2])};
    out.add(u8{0xef});
    out.add(u8{0xbf});
    out.add(u8{0xbd});
  }
}

}  // namespace headrace::text
