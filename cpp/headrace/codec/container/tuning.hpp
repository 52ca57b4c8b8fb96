// The container's tuning numbers. Sizes of work are for each of the device's multiprocessors.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::codec::container::tuning {

inline constexpr u32 threads = 256;
// A larger chunk is copied by several blocks.
inline constexpr u32 piece_bytes = 64 << 10;

// A slice is what a codec gets at once, so it bounds the scratch.
inline constexpr u64 compress_slice_bytes = 2 << 20;
inline constexpr u64 compress_slice_chunks = 128;
inline constexpr u64 decompress_slice_bytes = 8 << 20;
inline constexpr u64 decompress_slice_chunks = 256;

// The slices that can be between their codec's start and the end of their packing. Codecs that need
// scratch are slow enough to hide the packing with fewer.
inline constexpr u64 slices_in_flight = 3;
inline constexpr u64 slices_in_flight_with_scratch = 2;

inline constexpr u64 pack_blocks = 4;
// Few enough to leave the next slice's codec most of the GPU.
inline constexpr u64 pack_blocks_beside_codec = 1;
inline constexpr u64 unpack_blocks = 4;

// From this much content, the checksum is verified beside the codec rather than before it.
inline constexpr u64 checksum_aside_bytes = 256 << 10;
inline constexpr u64 checksum_blocks = 1;

}  // namespace headrace::codec::container::tuning
