// The kernels of a join. A thread handles one row, unless the kernel marks rows.
#pragma once

#include "headrace/compute/join_index.hpp"
#include "headrace/compute/key_batch.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace {

// Over build rows: fills the index.
struct ClaimKeysArgs {
  JoinIndex index;
  u32* leader_of_row;  // `no_row` for a row that can match nothing.
  u32* keys_repeat;
};
extern const Kernel<ClaimKeysArgs> claim_join_keys;

// Over build rows, where the order of a key's rows does not matter. The first kernel counts each
// leader's rows, and once the counts are summed, the second puts each row in its place.
struct PlaceRowsArgs {
  const u32* leader_of_row;
  u64* counts;
  u32* places_in_runs;
  u32* listed_rows;
  MatchRun* run_of_leader;
};
extern const Kernel<PlaceRowsArgs> count_rows_by_leader;
extern const Kernel<PlaceRowsArgs> place_rows_by_leader;

// Over build rows, where it does: makes the pairs that a sort turns into the list by leader.
struct PairWithLeadersArgs {
  const u32* leader_of_row;
  u32 rows;
  u64* leaders;  // `rows` in place of `no_row`, which keeps the sort key short.
  u32* listed_rows;
};
extern const Kernel<PairWithLeadersArgs> pair_with_leaders;

// Over the sorted pairs, twice: to find where each leader's run begins, and then its count.
struct FindRunsArgs {
  const u64* leaders;
  u32 rows;
  bool counts;
  MatchRun* run_of_leader;
};
extern const Kernel<FindRunsArgs> find_leader_runs;

// Which probe rows reach the result, and how often.
enum class ProbeYield : u8 {
  nothing,
  matches,
  matches_or_once,
  once_if_matched,
  once_if_unmatched
};

struct JoinProbe {
  // A copy would queue for the link behind the scans' data, so a few keys travel as arguments.
  static constexpr u32 most_own_keys = 4;
  static_assert(JoinIndex::most_packed_keys <= most_own_keys);
  JoinIndex index;
  KeyColumn own_keys[most_own_keys];
  const KeyColumn* many_keys;  // Null if there are few.
  ProbeYield yield;
  // Either may be null.
  u8* leader_was_matched;
  u32* begins;  // Of the run of each row that yields any; `no_row` without a match.
};

// Over probe rows: how many rows each yields.
struct CountMatchesArgs {
  JoinProbe probe;
  u64* counts;
};
extern const Kernel<CountMatchesArgs> count_matches;

// Marks the probe rows that yield any. One that fails the tests has no match. The first kernel is
// for a bitmap or a direct array, the second for packed keys, and the third for any other index.
struct MarkMatchesArgs {
  JoinProbe probe;
  KeyTests tests;
  RowMarks marks;
};
extern const Kernel<MarkMatchesArgs> mark_dense_matches;
extern const Kernel<MarkMatchesArgs> mark_packed_matches;
extern const Kernel<MarkMatchesArgs> mark_matches;

// Over result rows, from number `first`.
struct ExpandMatchesArgs {
  const u64* offsets;  // The counts, summed.
  const u32* begins;
  u32 probe_rows;
  const u32* listed_rows;
  u64 first;
  u32* probe_row;
  u32* build_row;
};
extern const Kernel<ExpandMatchesArgs> expand_matches;

// Over build rows.
struct MarkBuildRowsArgs {
  const u32* leader_of_row;
  const u8* leader_was_matched;
  bool wants_matched;
  u8* marks;
};
extern const Kernel<MarkBuildRowsArgs> mark_build_rows;

}  // namespace headrace
