#include "headrace/compute/join_kernels.hpp"

namespace headrace {
namespace {

struct ClaimKeys {
  using Args = ClaimKeysArgs;
  static HR_DEVICE void run(const Args& args, i64 index) {
    const auto row = static_cast<u32>(index);
    const u32 leader = args.index.can_match(args.index.keys, row) ? args.index.claim(row) : no_row;
    args.leader_of_row[row] = leader;
    if (leader != row && leader != no_row && *args.keys_repeat == 0) *args.keys_repeat = 1;
  }
};

struct PairWithLeaders {
  using Args = PairWithLeadersArgs;
  static HR_DEVICE void run(const Args& args, i64 row) {
    args.leaders[row] = lesser(args.leader_of_row[row], args.rows);
    args.listed_rows[row] = static_cast<u32>(row);
  }
};

struct FindRuns {
  using Args = FindRunsArgs;
  static HR_DEVICE void run(const Args& args, i64 index) {
    const auto position = static_cast<u32>(index);
    const u64 leader = args.leaders[position];
    if (leader == args.rows) return;
    MatchRun& run = args.run_of_leader[leader];
    if (!args.counts) {
      if (position == 0 || args.leaders[position - 1] != leader) run.begin = position;
    } else if (position + 1 == args.rows || args.leaders[position + 1] != leader) {
      run.count = position + 1 - run.begin;
    }
  }
};

struct Probe {
  using Args = JoinProbeArgs;

  static HR_DEVICE MatchRun matches(const Args& args, u32 row) {
    using Kind = JoinIndex::Kind;
    const JoinIndex& index = args.index;
    const KeyColumn* keys = args.many_keys != nullptr ? args.many_keys : args.own_keys;
    if (index.rows == 0 || !index.can_match(keys, row)) return {};
    if (index.kind == Kind::bitmap) return {0, index.bitmap.may_contain(*keys, row) ? 1U : 0U};
    if (index.kind == Kind::sorted) return index.find_in_order(keys, row);
    const u32 leader = index.kind == Kind::cross ? 0 : index.find(keys, row);
    if (leader == no_row) return {};
    if (args.leader_was_matched != nullptr && args.leader_was_matched[leader] == 0) {
      args.leader_was_matched[leader] = 1;
    }
    if (index.kind == Kind::cross) return {0, index.rows};
    return index.run_of_leader == nullptr ? MatchRun{leader, 1} : index.run_of_leader[leader];
  }

  static HR_DEVICE u32 yield_of(ProbeYield yield, u32 matches) {
    switch (yield) {
      case ProbeYield::matches: return matches;
      case ProbeYield::matches_or_once: return greater(matches, 1U);
      case ProbeYield::once_if_matched: return lesser(matches, 1U);
      case ProbeYield::once_if_unmatched: return matches == 0 ? 1 : 0;
      default: return 0;
    }
  }

  static HR_DEVICE void run(const Args& args, i64 row) {
    const MatchRun run = matches(args, static_cast<u32>(row));
    const u32 count = yield_of(args.yield, run.count);
    if (args.begins != nullptr) args.begins[row] = run.count == 0 ? no_row : run.begin;
    if (args.marks != nullptr) args.marks[row] = count != 0;
    if (args.counts != nullptr) args.counts[row] = count;
  }
};

// Each result row looks up its probe row, so a key with millions of matches needs no special case.
struct ExpandMatches {
  using Args = ExpandMatchesArgs;
  static HR_DEVICE void run(const Args& args, i64 index) {
    const u64 number = args.first + index;
    u32 row = 0;
    for (u32 high = args.probe_rows; high - row > 1;) {
      const u32 middle = row + ((high - row) / 2);
      if (args.offsets[middle] <= number) {
        row = middle;
      } else {
        high = middle;
      }
    }
    args.probe_row[index] = row;
    u32 match = args.begins[row];
    if (match != no_row) {
      match += static_cast<u32>(number - args.offsets[row]);
      if (args.listed_rows != nullptr) match = args.listed_rows[match];
    }
    args.build_row[index] = match;
  }
};

struct MarkBuildRows {
  using Args = MarkBuildRowsArgs;
  static HR_DEVICE void run(const Args& args, i64 row) {
    const u32 leader = args.leader_of_row[row];
    const bool matched = leader != no_row && args.leader_was_matched[leader] != 0;
    args.marks[row] = matched == args.wants_matched;
  }
};

}  // namespace

HR_MAP_KERNEL(claim_join_keys, ClaimKeys);
HR_MAP_KERNEL(pair_with_leaders, PairWithLeaders);
HR_MAP_KERNEL(find_leader_runs, FindRuns);
HR_MAP_KERNEL(probe_join_keys, Probe);
HR_MAP_KERNEL(expand_matches, ExpandMatches);
HR_MAP_KERNEL(mark_build_rows, MarkBuildRows);

}  // namespace headrace
