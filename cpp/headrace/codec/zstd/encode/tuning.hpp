// The numbers that trade the Zstd compressor's ratio against its speed and its scratch.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::codec::zstd::encoder_tuning {

// Blocks of the encoding kernel. Each has working memory of its own, so they are no more than a
// large GPU runs at once.
inline constexpr int encoders_per_multiprocessor = 4;
inline constexpr u64 max_encoders = 132 * encoders_per_multiprocessor;

// Strides up to the longest are tried on so many samples of 16 bytes, and the best one gets a parse
// if it scores so much. A sample scores up to 14.
inline constexpr u32 longest_stride = 64;
inline constexpr u32 stride_samples = 32;
inline constexpr u32 least_stride_score = stride_samples;

// What a match costs besides its offset's extra bits.
inline constexpr u32 match_overhead_bits = 4;

// Huffman coding must save one part in so many, since it takes time to undo.
inline constexpr u32 least_huffman_gain = 64;

// An FSE table has one state for about 2^this sequences.
inline constexpr u32 sequences_per_state_log = 3;

}  // namespace headrace::codec::zstd::encoder_tuning
