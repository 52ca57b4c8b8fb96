// The numbers of the ANS kernels that the format leaves open.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::codec::ans {

inline constexpr int decoders_per_multiprocessor = 22;
inline constexpr int encoders_per_multiprocessor = 32;

// A lane's states cost 16 bytes, so a short segment uses fewer lanes.
inline constexpr u32 least_bytes_per_lane = 512;

// The encoder gathers this many words before it writes them.
inline constexpr u32 words_per_flush = 512;
// The rows that a warp loads at once to count their bytes.
inline constexpr u32 rows_counted_together = 8;
// How far ahead of the words in use the decoder asks for more.
inline constexpr u32 prefetch_bytes = 1024;

}  // namespace headrace::codec::ans
