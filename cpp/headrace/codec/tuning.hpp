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

// Zstd blocks whose entropy coding one warp undoes side by side.
inline constexpr u32 segments_per_warp = 8;

}  // namespace headrace::codec::tuning
