// The pool's tuning numbers.
#pragma once

#include <cstddef>

namespace headrace::pool_tuning {

// How many of its own latest frees a stream looks through before it takes an idle block.
inline constexpr std::size_t recent_frees = 8;

// Slabs double between these sizes, so that upstream is asked seldom and overshot by little.
inline constexpr std::size_t least_slab_bytes = std::size_t{2} << 20;
inline constexpr std::size_t most_slab_bytes = std::size_t{512} << 20;

// Smaller pages waste less at the edges of blocks, and larger ones take fewer calls to map.
inline constexpr std::size_t pages_per_limit = 1024;
inline constexpr std::size_t most_page_bytes = std::size_t{64} << 20;
// With fewer pages than this, a pool is better off with slabs, and a limit is not worth its charge.
inline constexpr std::size_t least_pages = 64;
// Kept back from a limit, for the pages that blocks granted but not yet allocated will part fill.
inline constexpr std::size_t spare_pages = 16;
inline constexpr std::size_t pages_per_spare_page = 16;
// Addresses are plentiful, and spare ones let a large block fit between scattered small ones.
inline constexpr std::size_t addresses_per_byte = 8;

}  // namespace headrace::pool_tuning
