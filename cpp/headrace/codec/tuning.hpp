// The numbers that trade latency against throughput, apart from the algorithms that use them.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::codec::tuning {

// The block that writes one chunk's output, and how many such blocks share a multiprocessor.
inline constexpr u32 writer_threads = 512;
inline constexpr int writers_per_multiprocessor = 2;

// A thread's share of a window, and how many of those bytes it resolves at once.
inline constexpr u32 window_bytes_per_thread = 16;
inline constexpr u32 bytes_resolved_together = 4;

// The match finder's hash table, the warps that share it, and the rows of 32 positions that each
// enters in one turn.
inline constexpr u32 hash_bits = 14;
inline constexpr u32 link_warps = 4;
inline constexpr u32 link_rows = 8;
inline constexpr u32 voting_link_rows = 5;
inline constexpr int linkers_per_multiprocessor = 6;

// The block that chooses a segment's matches, and how much of every candidate it compares.
inline constexpr u32 chooser_threads = 512;
inline constexpr int choosers_per_multiprocessor = 3;
inline constexpr u32 probe_words = 4;

// Where offsets are priced: the bits that a matched byte is taken to save, and the least that a
// match must save beyond its offset's bits.
inline constexpr u32 literal_bits = 5;
inline constexpr u32 least_saved_bits = 6;

// The blocks that write Snappy or LZ4, and the most literals that a thread or a warp copies alone.
inline constexpr int byte_encoders_per_multiprocessor = 3;
inline constexpr u32 literals_per_thread = 16;
inline constexpr u32 literals_per_warp = 2048;

// Zstd blocks whose entropy coding one warp undoes side by side.
inline constexpr u32 segments_per_warp = 8;

}  // namespace headrace::codec::tuning
