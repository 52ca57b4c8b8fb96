// The numbers that shape generated kernels and their tables. None of them changes a result.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::tuning {

// A program that reads more columns than this loads them out of line.
inline constexpr u64 most_inlined_columns = 16;

// A test of one string column is remembered for each dictionary entry, up to this many steps.
inline constexpr int most_remembered_steps = 24;

// A block's cache of groups. Few of its buckets are in use, so that a miss is quick.
inline constexpr u32 group_cache_words = 3584;
inline constexpr u32 group_cache_buckets = 2048;
inline constexpr u32 group_cache_probes = 4;
inline constexpr u32 most_cached_groups = 512;
// Until it has seen some rows, it leaves room for this many groups.
inline constexpr u64 first_cached_groups = 32;

// Larger states are merged by a loop: on their way to the table, and in the cache too.
inline constexpr u32 most_inlined_state_words = 6;
inline constexpr u32 most_inlined_cached_words = 24;

// How many blocks share a multiprocessor: the more words a row carries, the more registers it
// needs.
HR_HOST_DEVICE constexpr int resident_group_blocks(u32 key_and_state_words) {
  if (key_and_state_words <= 8) return 5;
  return key_and_state_words <= 24 ? 4 : 2;
}

// Longer searches than this mean a crowded table. The longest run of slots grows with the table.
inline constexpr u64 least_probe_limit = 48;
inline constexpr u64 most_probe_limit = 512;
inline constexpr u64 slots_per_probe = 1 << 16;
// For a warp that has already deferred a row.
inline constexpr u32 crowded_probe_limit = 2;

inline constexpr u64 least_group_slots = 16;
inline constexpr u64 first_table_bytes = u64{1} << 20;
// A table grows before it would be fuller than the first of these, and then aims for the second.
// One that defers rows although it is emptier than that has colliding hashes.
inline constexpr u64 crowded_table_percent = 55;
inline constexpr u64 grown_table_percent = 35;
// Integer keys index the slots directly, if their range has at most this many values for a group.
inline constexpr u64 direct_slots_per_group = 8;
// A chunk's keys count as sorted if they have at most this many breaks. One step is a break if it
// is longer than is usual for a window of rows.
inline constexpr u32 most_key_breaks = 62;
inline constexpr u32 key_windows = 256;
inline constexpr u32 least_key_window = 128;
// Sorted keys get a slot for each run, while filters leave a group in one of this many.
inline constexpr u64 run_slots_per_group = 4;

}  // namespace headrace::tuning
