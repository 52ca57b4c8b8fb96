// The heap's tuning numbers.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::heap::tuning {

// Searches for a partly filled block before a warp opens a free one. More of them pack objects
// tighter, and make more warps queue for the same block.
inline constexpr u32 packing_searches = 2;
// A request for half a block or more wastes little in a new one, so it climbs only this many
// levels of the bitmap, and leaves the top, which every warp shares, alone.
inline constexpr u32 large_request_levels = 2;
// Races that a warp may lose for one block's slots, and in all, before it gives up.
inline constexpr u32 races_per_block = 4;
inline constexpr u32 races_per_request = 1 << 10;
// A bit that is out of date is usually about to be corrected, so a warp helps only this seldom.
inline constexpr u32 races_per_repair = 8;

inline constexpr u32 freed_entries = 32;
// Others cannot use the slots that a pass holds back. So it holds none unless there is a free block
// for each warp and type, and this many more for each warp.
inline constexpr u32 spare_blocks_per_warp = 4;

inline constexpr u32 pass_threads = 256;

}  // namespace headrace::heap::tuning
