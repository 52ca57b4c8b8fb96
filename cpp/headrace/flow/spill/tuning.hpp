// The numbers that shape spilling. None of them changes a result.
#pragma once

#include <algorithm>
#include <cstddef>

namespace headrace::spill::tuning {

// What reservations leave free while anything could be evicted, for packing and compressing it.
constexpr std::size_t headroom(std::size_t limit) {
  return std::min(limit / 16, std::size_t{512} << 20);
}

// Above this, held chunks are evicted before anybody has to wait for their memory.
constexpr std::size_t high_water(std::size_t limit) {
  return limit - headroom(limit) - std::min(limit / 8, std::size_t{2} << 30);
}

// One thread's copies overlap the other's kernels.
inline constexpr int evicting_threads = 2;

// The chunks of a round share its waits for the device. It may hold two more copies of them.
constexpr std::size_t round_bytes(std::size_t limit) {
  return headroom(limit) / evicting_threads / 2;
}
inline constexpr std::size_t round_chunks = 256;

// A block of threads compresses a slice, and it takes hundreds of them to fill a GPU.
inline constexpr std::size_t slice_bytes = std::size_t{32} << 10;
inline constexpr std::size_t least_compressed_image = std::size_t{64} << 10;
// An image is kept compressed if it shrinks to this. The slower the way, the less it has to save.
inline constexpr std::size_t most_percent_for_link = 88;
inline constexpr std::size_t most_percent_for_disk = 98;

// Each takes a stream.
inline constexpr int prefetches = 16;

// Smaller blocks share a worker's job.
inline constexpr std::size_t least_job_bytes = std::size_t{512} << 10;

// Host memory is mapped in these steps, and touched only as it is used.
inline constexpr std::size_t host_slab_bytes = std::size_t{64} << 20;

}  // namespace headrace::spill::tuning
