// The numbers that shape how blocking operators use memory. None of them changes a result.
#pragma once

#include <cstddef>

#include "headrace/device/portable.hpp"

namespace headrace::tuning {

// Allowances share this fraction of the limit, and their floors this fraction of that.
inline constexpr std::size_t allowance_divisor = 2;
inline constexpr std::size_t floor_divisor = 4;
// Of what is available, an operator that works in many passes takes this much.
inline constexpr std::size_t plenty_percent = 80;

// Rows are split into this many partitions at a time, but into fewer where pieces would be tiny.
inline constexpr std::size_t least_partitions = 4;
inline constexpr std::size_t most_partitions = 32;
inline constexpr std::size_t least_piece_bytes = std::size_t{8} << 10;
// Splitting again is useless for a partition that got this much of what was split.
inline constexpr std::size_t unsplit_percent = 90;

// How many chunks' worth of stored rows are asked back ahead of need.
inline constexpr std::size_t prefetched_chunks = 1;

// A join probes with several workers if the limit has this many chunks for each one of each join.
inline constexpr std::size_t probe_workers = 3;
inline constexpr std::size_t chunks_per_probe_worker = 6;
// A probed chunk stays whole if its result is no more than this fraction of the limit.
inline constexpr std::size_t whole_result_divisor = 64;

// A join indexes the input that goes first, without a look at the other, if it has no more than
// this fraction of its own table's rows, this fraction of the other's, or this many rows.
inline constexpr i64 selective_divisor = 4;
inline constexpr i64 tiny_side_divisor = 64;
inline constexpr i64 tiny_side_rows = i64{1} << 16;
// Its head start also ends at this fraction of the available memory.
inline constexpr std::size_t head_start_divisor = 4;

// A join collects chunks as they are, with all that they keep alive, while the query has less than
// this fraction of the limit, and their strings' heaps no more than this many bytes for each row.
inline constexpr std::size_t undetached_divisor = 16;
inline constexpr std::size_t undetached_heap_bytes = 256;

inline constexpr int sift_workers = 2;
inline constexpr std::size_t sifted_chunks = 2;
// A test of filters pays if it rejects one in this many rows. If not, it rests for some chunks.
inline constexpr i64 worthwhile_rejection = 4;
inline constexpr i64 longest_filter_rest = 15;

// The filters of a join in several passes take at most this fraction of what is available.
inline constexpr std::size_t large_filter_divisor = 4;

// A group-by's table is never fuller than this.
inline constexpr u64 fullest_table_percent = 65;
// It sets aside at least this fraction of the available memory for groups that a chunk might bring.
inline constexpr std::size_t unseen_groups_divisor = 8;
// Once its strings take this fraction of that memory, those that replace them go to object heaps.
inline constexpr std::size_t string_arena_divisor = 8;
// It launches up to this many chunks before it waits, within this fraction of the available memory.
inline constexpr std::size_t most_queued_chunks = 8;
inline constexpr std::size_t queued_chunks_divisor = 16;
// If a full table has this many groups for 100 rows, this many times those rows then bypass it.
inline constexpr u64 unreduced_percent = 75;
inline constexpr i64 bypassed_tables = 16;

// A result borrows at least this many of a frame's rows at a time. Fewer are as quick to copy.
inline constexpr i64 least_borrowed_rows = 32768;

// For this few rows, waiting for a survey of the keys takes longer than sorting without one. The
// host device has no such wait, and compares slowly.
inline constexpr i64 unsurveyed_rows = 16384;
inline constexpr i64 unsurveyed_host_rows = 64;
// Rows that still tie after this many rounds of a radix sort are compared instead.
inline constexpr int most_sort_rounds = 24;

// A sort samples up to this many rows at each of up to this many places.
inline constexpr i64 sampled_rows = 32;
inline constexpr i64 sampled_places = 64;

}  // namespace headrace::tuning
