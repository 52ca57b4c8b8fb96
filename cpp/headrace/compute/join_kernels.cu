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

struct CountRowsByLeader {
  using Args = PlaceRowsArgs;
  static HR_DEVICE void run(const Args& args, i64 row) {
    const u32 leader = args.leader_of_row[row];
    if (leader == no_row) return;
    const u64 before = atomic_add(args.counts + leader, u64{1});
    args.places_in_runs[row] = static_cast<u32>(before);
  }
};

struct PlaceRowsByLeader {
  using Args = PlaceRowsArgs;
  static HR_DEVICE void run(const Args& args, i64 row) {
    const u32 leader = args.leader_of_row[row];
    if (leader == no_row) return;
    const auto begin = static_cast<u32>(args.counts[leader]);
    args.listed_rows[begin + args.places_in_runs[row]] = static_cast<u32>(row);
    if (leader != row) return;
    args.run_of_leader[leader] = {begin, static_cast<u32>(args.counts[leader + 1]) - begin};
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

HR_DEVICE void note_match(const JoinProbe& probe, u32 leader) {
  if (probe.leader_was_matched != nullptr && probe.leader_was_matched[leader] == 0) {
    probe.leader_was_matched[leader] = 1;
  }
}

// Not for a bitmap.
HR_DEVICE MatchRun matches_of(const JoinProbe& probe, u32 row) {
  using Kind = JoinIndex::Kind;
  const JoinIndex& index = probe.index;
  const KeyColumn* keys = probe.many_keys != nullptr ? probe.many_keys : probe.own_keys;
  if (index.rows == 0 || !index.can_match(keys, row)) return {};
  if (index.kind == Kind::sorted) return index.find_in_order(keys, row);
  const u32 leader = index.kind == Kind::cross ? 0 : index.find(keys, row);
  if (leader == no_row) return {};
  note_match(probe, leader);
  if (index.kind == Kind::cross) return {0, index.rows};
  return index.run_of_leader == nullptr ? MatchRun{leader, 1} : index.run_of_leader[leader];
}

struct CountMatches {
  using Args = CountMatchesArgs;
  static HR_DEVICE void run(const Args& args, i64 row) {
    const MatchRun run = matches_of(args.probe, static_cast<u32>(row));
    args.probe.begins[row] = run.count == 0 ? no_row : run.begin;
    args.counts[row] =
        greater(run.count, args.probe.yield == ProbeYield::matches_or_once ? 1U : 0U);
  }
};

using BatchLeaders = u32[RowBatch::size];

// Returns the rows that have a leader.
HR_DEVICE RowBatch note_leaders(const JoinProbe& probe, RowBatch batch,
                                const BatchLeaders& leaders) {
  HR_UNROLL
  for (u32 i = 0; i < RowBatch::size; ++i) {
    batch.drop_if(i, leaders[i] == no_row);
    if (batch.has(i) && probe.begins != nullptr) probe.begins[batch.row(i)] = leaders[i];
  }
  if (probe.leader_was_matched == nullptr) return batch;
  HR_UNROLL
  for (u32 i = 0; i < RowBatch::size; ++i) {
    if (batch.has(i)) note_match(probe, leaders[i]);
  }
  return batch;
}

// Each search returns the rows of a batch that have a match.
struct DenseSearch {
  static constexpr bool has_only_integers = true;

  static HR_DEVICE RowBatch find(const JoinProbe& probe, RowBatch batch) {
    const JoinIndex& index = probe.index;
    if (index.kind == JoinIndex::Kind::bitmap) {
      return integers_in(index.bitmap, probe.own_keys[0], batch);
    }
    BatchKeys keys;
    batch = load_integers(probe.own_keys[0], batch, keys);
    BatchLeaders leaders;
    HR_UNROLL
    for (u32 i = 0; i < RowBatch::size; ++i) {
      const u64 offset = keys[i] - index.ranges[0].first;
      const bool may_match = batch.has(i) && offset <= index.ranges[0].span;
      leaders[i] = (may_match ? static_cast<const u32*>(index.entries)[offset] : 0) - 1;
    }
    return note_leaders(probe, batch, leaders);
  }
};

// All the batch's rows that are still searching take their next step together.
struct PackedSearch {
  static constexpr bool has_only_integers = true;

  static HR_DEVICE RowBatch find(const JoinProbe& probe, RowBatch batch) {
    const JoinIndex& index = probe.index;
    BatchKeys packed{};
    HR_NO_UNROLL
    for (u32 key = 0; key < index.key_count; ++key) {
      BatchKeys keys;
      batch = load_integers(probe.own_keys[key], batch, keys);
      HR_UNROLL
      for (u32 i = 0; i < RowBatch::size; ++i) {
        const u64 offset = keys[i] - index.ranges[key].first;
        batch.drop_if(i, offset > index.ranges[key].span);
        packed[i] = index.with_digit(packed[i], key, offset);
      }
    }
    // A place in the table while a row searches, and then its leader.
    BatchLeaders found;
    HR_UNROLL
    for (u32 i = 0; i < RowBatch::size; ++i)
      found[i] = static_cast<u32>(index.first_entry(packed[i]));
    RowBatch searching = batch;
    for (u64 step = 0; step < index.capacity && searching.members != 0; ++step) {
      BatchKeys held;
      load_batch<u64>(index.entries, found, searching, held);
      HR_UNROLL
      for (u32 i = 0; i < RowBatch::size; ++i) {
        if (!searching.has(i)) continue;
        const bool ends = held[i] == 0 || held[i] >> index.leader_bits == packed[i];
        found[i] = ends ? index.leader_in(held[i]) : static_cast<u32>(index.next_entry(found[i]));
        searching.drop_if(i, ends);
      }
    }
    return note_leaders(probe, batch, found);
  }
};

struct RowSearch {
  static constexpr bool has_only_integers = false;

  static HR_DEVICE RowBatch find(const JoinProbe& probe, RowBatch batch) {
    return rows_where(batch, [&](u32 row) {
      const MatchRun run = matches_of(probe, row);
      if (run.count != 0 && probe.begins != nullptr) probe.begins[row] = run.begin;
      return run.count != 0;
    });
  }
};

template <class Search>
struct MarkMatches {
  using Args = MarkMatchesArgs;

  static HR_DEVICE u32 yielding(const Args& args, RowBatch batch) {
    const JoinProbe& probe = args.probe;
    RowBatch matched = args.tests.passing<Search::has_only_integers>(batch);
    if (matched.members != 0) matched = Search::find(probe, matched);
    const RowBatch unmatched{batch.first, batch.members & ~matched.members};
    switch (probe.yield) {
      case ProbeYield::nothing: return 0;
      case ProbeYield::once_if_unmatched: return unmatched.members;
      case ProbeYield::matches_or_once:
        HR_UNROLL
        for (u32 i = 0; i < RowBatch::size; ++i) {
          if (unmatched.has(i)) probe.begins[batch.row(i)] = no_row;
        }
        return batch.members;
      default: return matched.members;
    }
  }

  static HR_DEVICE void run(const Args& args, i64 thread) {
    args.marks.mark(thread, [&](RowBatch batch) { return yielding(args, batch); });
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
HR_MAP_KERNEL(count_rows_by_leader, CountRowsByLeader);
HR_MAP_KERNEL(place_rows_by_leader, PlaceRowsByLeader);
HR_MAP_KERNEL(pair_with_leaders, PairWithLeaders);
HR_MAP_KERNEL(find_leader_runs, FindRuns);
HR_MAP_KERNEL(count_matches, CountMatches);
HR_MAP_KERNEL(mark_dense_matches, MarkMatches<DenseSearch>);
HR_MAP_KERNEL(mark_packed_matches, MarkMatches<PackedSearch>);
HR_MAP_KERNEL(mark_matches, MarkMatches<RowSearch>);
HR_MAP_KERNEL(expand_matches, ExpandMatches);
HR_MAP_KERNEL(mark_build_rows, MarkBuildRows);

}  // namespace headrace
