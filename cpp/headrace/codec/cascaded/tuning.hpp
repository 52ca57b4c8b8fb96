// The numbers of the Cascaded kernels that the format leaves open.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::codec::cascaded {

inline constexpr u32 decoder_warps = 8;
inline constexpr int decoders_per_multiprocessor = 5;
inline constexpr u32 encoder_warps = 4;
inline constexpr int encoders_per_multiprocessor = 6;

// Without a hint, a warp tries every width on the start of a tile, and keeps the best for a while.
inline constexpr u32 width_sample_bytes = 1024;
inline constexpr u32 tiles_per_width_sample = 4;

}  // namespace headrace::codec::cascaded
