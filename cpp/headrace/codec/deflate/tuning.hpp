// The tuning numbers of Deflate and GDeflate.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::codec::deflate::tuning {

// Codes up to these lengths are decoded by one lookup.
inline constexpr u32 quick_literal_bits = 10;
inline constexpr u32 quick_distance_bits = 8;

// The block that decodes a Deflate chunk, and the output that it resolves at a time.
inline constexpr u32 decoder_threads = 256;
inline constexpr int decoders_per_multiprocessor = 4;
inline constexpr u32 decoder_window_bytes = 16384;

// A thread's share of a tile of input. An odd number spreads the threads over the banks, and with
// 480 bits the first guess is right where all codes have 2, 3, 4, 5, 6 or 8 bits.
inline constexpr u32 slice_words = 15;

// The output that the warp of a GDeflate chunk resolves at a time.
inline constexpr u32 gdeflate_window_bytes = 512;
inline constexpr int gdeflate_decoders_per_multiprocessor = 24;

// Bytes of a window that a thread fetches from earlier output at once, and that it chases at once.
inline constexpr u32 bytes_fetched_together = 8;
inline constexpr u32 bytes_chased_together = 4;

// Warps that plan or write segments side by side.
inline constexpr int encoders_per_multiprocessor = 32;

// Words that a Deflate writer gathers before it stores them.
inline constexpr u32 staged_words = 256;

}  // namespace headrace::codec::deflate::tuning
