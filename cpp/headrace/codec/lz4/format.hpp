// The LZ4 block format: sequences of a token, literals and a match. The last has no match.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::codec::lz4 {

inline constexpr u32 min_match = 4;
inline constexpr u32 offset_bytes = 2;

// A token holds two lengths of four bits. After a full one, bytes add to it until one is not full.
inline constexpr u32 full_nibble = 15;
inline constexpr u32 full_byte = 255;

// A block that has a match ends with so many literals, and no match starts nearer to its end.
inline constexpr u32 last_literals = 5;
inline constexpr u32 last_match_distance = 12;

}  // namespace headrace::codec::lz4
