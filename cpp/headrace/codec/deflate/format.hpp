// The alphabets of RFC 1951, which GDeflate shares but for three symbols.
#pragma once

#include "headrace/codec/common/bytes.hpp"

namespace headrace::codec::deflate {

// In GDeflate, length symbol 285 has 16 extra bits, and distance symbols 30 and 31 are in use.
enum class Dialect : u32 { deflate, gdeflate };

enum class Framing : u32 { raw, zlib, gzip };

// BTYPE.
enum class BlockType : u32 { stored, fixed, dynamic, reserved };

inline constexpr u32 end_of_block = 256;
inline constexpr u32 first_length_symbol = 257;
inline constexpr u32 last_length_symbol = 285;
inline constexpr u32 literal_symbols = 288;  // The literal/length alphabet.
inline constexpr u32 distance_symbols = 32;
inline constexpr u32 all_symbols = literal_symbols + distance_symbols;
inline constexpr u32 max_code_bits = 15;
inline constexpr u32 min_match = 3;
inline constexpr u32 max_deflate_match = 258;
inline constexpr u32 max_stored_bytes = 65535;

HR_HOST_DEVICE constexpr u32 max_distance(Dialect dialect) {
  return dialect == Dialect::deflate ? 32768 : 65536;
}

// The precode is the code in which a dynamic block states the lengths of its other two.
inline constexpr u32 precode_symbols = 19;
inline constexpr u32 max_precode_bits = 7;
inline constexpr u32 repeat_previous = 16;
inline constexpr u32 repeat_zero = 17;
inline constexpr u32 repeat_zero_long = 18;
HR_DEVICE_TABLE u8 precode_order[precode_symbols] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                     11, 4,  12, 3, 13, 2, 14, 1, 15};

// HLIT, HDIST and HCLEN: how many lengths of each code a dynamic block states.
struct CodeCounts {
  static constexpr u32 bits = 14;

  static HR_DEVICE CodeCounts unpack(u32 field) {
    return {257 + low_bits(field, 5), 1 + low_bits(field >> 5, 5), 4 + low_bits(field >> 10, 4)};
  }

  [[nodiscard]] HR_DEVICE u32 pack() const {
    return (literals - 257) | (distances - 1) << 5 | (precodes - 4) << 10;
  }

  u32 literals;
  u32 distances;
  u32 precodes;
};

// A symbol stands for `base` plus the number in the bits that follow its code.
struct Range {
  u32 base;
  u32 extra_bits;
};

HR_DEVICE Range length_range(u32 symbol, Dialect dialect) {
  if (symbol == last_length_symbol) {
    return dialect == Dialect::deflate ? Range{max_deflate_match, 0} : Range{min_match, 16};
  }
  const u32 index = symbol - first_length_symbol;
  const u32 extra_bits = greater(index / 4, 1U) - 1;
  return {min_match + ((index - 4 * extra_bits) << extra_bits), extra_bits};
}

HR_DEVICE Range distance_range(u32 symbol) {
  const u32 extra_bits = greater(symbol / 2, 1U) - 1;
  return {1 + ((symbol - 2 * extra_bits) << extra_bits), extra_bits};
}

HR_DEVICE Range repeat_range(u32 symbol) {
  if (symbol < repeat_previous) return {symbol, 0};
  return symbol == repeat_zero_long ? Range{11, 7} : Range{3, symbol - 14};
}

// A value as a writer sees it. Distance symbols are numbered after the literal/length alphabet.
struct Coded {
  u32 symbol;
  u32 extra;
  u32 extra_bits;
};

HR_DEVICE Coded code_length(u32 length, Dialect dialect) {
  const u32 excess = length - min_match;
  if (length >= max_deflate_match) {
    if (dialect == Dialect::deflate) return {last_length_symbol, 0, 0};
    if (length > max_deflate_match) return {last_length_symbol, excess, 16};
  }
  const u32 extra_bits = highest_bit(excess | 4) - 2;
  return {first_length_symbol + 4 * extra_bits + (excess >> extra_bits),
          low_bits(excess, extra_bits), extra_bits};
}

HR_DEVICE Coded code_distance(u32 distance) {
  const u32 excess = distance - 1;
  const u32 extra_bits = highest_bit(excess | 2) - 1;
  return {literal_symbols + 2 * extra_bits + (excess >> extra_bits), low_bits(excess, extra_bits),
          extra_bits};
}

// The length of a symbol's code in a fixed block.
HR_DEVICE u32 fixed_code_bits(u32 symbol) {
  if (symbol >= literal_symbols) return 5;
  if (symbol < 144 || symbol >= 280) return 8;
  return symbol < end_of_block ? 9 : 7;
}

}  // namespace headrace::codec::deflate
