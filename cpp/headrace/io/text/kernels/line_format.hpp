// What decides where a line ends.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::text {

inline constexpr u32 longest_comment_prefix = 16;

struct LineFormat {
  u8 line_end;
  u8 quote;
  bool has_quote;
  u8 prefix_size;
  u8 comment_prefix[longest_comment_prefix];

  [[nodiscard]] HR_DEVICE bool is_comment(const u8* line, u32 size) const {
    if (prefix_size == 0 || size < prefix_size) return false;
    HR_NO_UNROLL
    for (u32 i = 0; i < prefix_size; ++i) {
      if (line[i] != comment_prefix[i]) return false;
    }
    return true;
  }
};

inline constexpr u64 each_byte = 0x0101'0101'0101'0101;

// The top bit of each of the word's bytes that equals `byte`.
HR_DEVICE u64 bytes_equal(u64 word, u8 byte) {
  constexpr u64 low_bits = 0x7f * each_byte;
  const u64 differences = word ^ (byte * each_byte);
  return ~(((differences & low_bits) + low_bits) | differences | low_bits);
}

}  // namespace headrace::text
