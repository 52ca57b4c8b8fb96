// The numbers that shape how operators share their work among ranks. None of them changes a result.
#pragma once

#include <cstddef>

#include "headrace/device/portable.hpp"

namespace headrace::tuning {

inline constexpr std::size_t inner_channel_chunks = 2;
// How many chunks of one input are split and packed side by side.
inline constexpr int sending_workers = 2;

// Moving this fraction of a chunk takes less time than finding a better way. So a sort of no more
// runs on one rank, and a join broadcasts a side whose copies come to no more.
inline constexpr std::size_t few_bytes_divisor = 8;
// A broadcast side takes at most this fraction of what an operator may hold.
inline constexpr std::size_t broadcast_divisor = 4;

// Keys are sampled at this many places for each rank, and this many at each place.
inline constexpr i64 sort_places_per_rank = 8;
inline constexpr i64 join_places_per_rank = 2;
inline constexpr i64 keys_per_place = 128;
// A key is heavy with this fraction of a rank's fair share, if it was sampled this often at least.
inline constexpr i64 heavy_key_divisor = 4;
inline constexpr i64 least_heavy_samples = 32;

}  // namespace headrace::tuning
