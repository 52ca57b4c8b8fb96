#include "headrace/compute/join_table.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/key_columns.hpp"
#include "headrace/compute/sort.hpp"

namespace headrace {
namespace {

using Kind = JoinIndex::Kind;

// A direct array this sparse is four times a hash table's size, but needs one load and no keys.
constexpr i64 most_direct_entries_per_row = 16;

// A packed table of up to this size is kept a quarter full, which shortens the longest searches.
constexpr i64 roomy_table_bytes = i64{32} << 20;

int leader_bits_for(i64 rows) { return static_cast<int>(std::bit_width(static_cast<u64>(rows))); }

bool can_be_packed(i64 rows, const KeyRanges& ranges) {
  if (ranges.empty() || ranges.size() > JoinIndex::most_packed_keys) return false;
  i128 room = i128{1} << (64 - leader_bits_for(rows));
  for (const std::optional<KeyRange>& range : ranges) {
    if (!range || range->size() == 0) return false;
    room /= range->size();
  }
  return room > 0;
}

Kind choose_kind(const Chunk& keys, const JoinTable::Use& use, const KeyRanges& ranges) {
  if (keys.columns.empty()) return Kind::cross;
  if (use.comparisons[0] != Join::Comparison::equal) return Kind::sorted;
  if (use.nulls_equal || !can_be_packed(keys.rows, ranges)) return Kind::hashed;
  if (keys.columns.size() > 1) return Kind::packed;
  const std::optional<KeyRange>& range = ranges.front();
  const i128 affordable_bytes = (i128{keys.rows} * 2 * sizeof(u64)) + use.spare_bytes;
  const bool asks_only_presence =
      (use.yield == ProbeYield::once_if_matched || use.yield == ProbeYield::once_if_unmatched) &&
      !use.checks_uniqueness;
  if (asks_only_presence && JoinFilter::is_exact_for(keys.rows, range)) {
    if (range->size() / 8 <= affordable_bytes) return Kind::bitmap;
  }
  const bool is_dense = range->size() <= i128{keys.rows} * most_direct_entries_per_row;
  return is_dense && range->size() * sizeof(u32) <= affordable_bytes ? Kind::direct : Kind::packed;
}

}  // namespace

JoinTable::JoinTable(Chunk keys, Use use, const KeyRanges& ranges)
    : keys_(std::move(keys)), use_(use), range_(ranges.empty() ? std::nullopt : ranges.front()) {
  index_.kind = choose_kind(keys_, use, ranges);
  index_.nulls_equal = use.nulls_equal;
  std::ranges::copy(use.comparisons, index_.comparisons);
  index_.rows = static_cast<u32>(keys_.rows);
  index_.key_count = static_cast<u32>(keys_.columns.size());
  index_.hash_mask = use.hash_mask;
  if (index_.kind == Kind::hashed) index_.capacity = 2 * keys_.rows;
  if (index_.kind != Kind::direct && index_.kind != Kind::packed) return;
  for (std::size_t key = 0; key < ranges.size(); ++key) {
    index_.ranges[key] = ordered_range(*ranges[key], keys_.columns[key].type);
  }
  index_.leader_bits = leader_bits_for(keys_.rows);
  const i64 half_full_bytes = 2 * keys_.rows * i64{sizeof(u64)};
  const bool is_roomy =
      2 * half_full_bytes <= roomy_table_bytes && std::cmp_less(half_full_bytes, use.spare_bytes);
  index_.capacity =
      index_.kind == Kind::direct ? index_.ranges[0].span + 1 : keys_.rows * (is_roomy ? 4 : 2);
}

bool JoinTable::yields_build_rows() const {
  return use_.yield == ProbeYield::matches || use_.yield == ProbeYield::matches_or_once;
}

std::size_t JoinTable::entry_bytes() const {
  return index_.capacity * (kind() == Kind::direct ? sizeof(u32) : sizeof(u64));
}

std::size_t JoinTable::bytes() const {
  const std::size_t bitmap = bitmap_ ? JoinFilter::reservation(keys_.rows, range_) : 0;
  const std::size_t marking = use_.tracks_matched_rows ? keys_.rows * (sizeof(u32) + 1) : 0;
  return bitmap + marking + entries_.size() + leader_of_row_.size() + leader_was_matched_.size() +
         listed_rows_.size() + run_of_leader_.size();
}

std::size_t JoinTable::index_reservation() const {
  const std::size_t small = reserved_size(index_.key_count * sizeof(KeyColumn)) + reserved_size(1);
  if (kind() == Kind::bitmap) return small + JoinFilter::reservation(keys_.rows, range_);
  if (kind() == Kind::sorted) return small + sort_reservation(keys_.rows);
  return small + reserved_size(entry_bytes()) + column_reservation({TypeId::uint32}, keys_.rows);
}

Buffer JoinTable::index(Workspace& workspace) {
  std::vector<int> all(keys_.columns.size());
  std::iota(all.begin(), all.end(), 0);
  described_keys_ = workspace.upload(key_columns(keys_, all));
  index_.keys = described_keys_.as<KeyColumn>();
  if (use_.tracks_matched_rows) leader_was_matched_ = workspace.allocate_zeroed(keys_.rows);

  Buffer keys_repeat = workspace.allocate_zeroed(sizeof(u32));
  if (kind() == Kind::cross) {
    workspace.stream().fill(keys_repeat.data(), keys_.rows > 1 ? 1 : 0, 1);
    if (use_.tracks_matched_rows)
      leader_of_row_ = workspace.allocate_zeroed(keys_.rows * sizeof(u32));
  } else if (kind() == Kind::bitmap) {
    index_.bitmap = bitmap_.emplace(workspace, keys_.columns.front(), range_).set();
  } else if (kind() == Kind::sorted) {
    listed_rows_ = sorted_rows(workspace, keys_, {{.column = 0, .nulls_last = true}});
    index_.listed_rows = listed_rows_.as<u32>();
  } else {
    entries_ = workspace.allocate_zeroed(entry_bytes());
    index_.entries = entries_.data();
    leader_of_row_ = workspace.allocate_array<u32>(keys_.rows);
    launch(workspace.stream(), claim_join_keys, keys_.rows,
           {index_, leader_of_row_.as<u32>(), keys_repeat.as<u32>()});
  }
  return keys_repeat;
}

std::size_t JoinTable::list_reservation(bool keys_repeat) const {
  if (!keys_repeat || !yields_build_rows() || kind() == Kind::cross) return 0;
  return sort_reservation(keys_.rows) + reserved_size(keys_.rows * sizeof(MatchRun));
}

void JoinTable::list_rows(Workspace& workspace, bool keys_repeat) {
  yields_several_ = yields_build_rows() && (keys_repeat || kind() == Kind::sorted);
  if (list_reservation(keys_repeat) > 0) {
    listed_rows_ = workspace.allocate_array<u32>(keys_.rows);
    if (use_.keeps_order) {
      list_in_order(workspace);
    } else {
      list_in_any_order(workspace);
    }
    index_.listed_rows = listed_rows_.as<u32>();
    index_.run_of_leader = run_of_leader_.as<MatchRun>();
  }
  if (!use_.tracks_matched_rows) leader_of_row_ = {};
}

void JoinTable::list_in_order(Workspace& workspace) {
  Stream& stream = workspace.stream();
  Buffer leaders = workspace.allocate_array<u64>(keys_.rows);
  launch(stream, pair_with_leaders, keys_.rows,
         {leader_of_row_.as<u32>(), index_.rows, leaders.as<u64>(), listed_rows_.as<u32>()});
  sort_pairs(workspace, leaders, listed_rows_, static_cast<int>(std::bit_width(index_.rows)));
  run_of_leader_ = workspace.allocate_array<MatchRun>(keys_.rows);
  for (const bool counts : {false, true}) {
    launch(stream, find_leader_runs, keys_.rows,
           {leaders.as<u64>(), index_.rows, counts, run_of_leader_.as<MatchRun>()});
  }
}

void JoinTable::list_in_any_order(Workspace& workspace) {
  const Buffer counts = workspace.allocate_zeroed((keys_.rows + 1) * sizeof(u64));
  const Buffer places = workspace.allocate_array<u32>(keys_.rows);
  run_of_leader_ = workspace.allocate_array<MatchRun>(keys_.rows);
  const PlaceRowsArgs args{leader_of_row_.as<u32>(), counts.as<u64>(), places.as<u32>(),
                           listed_rows_.as<u32>(), run_of_leader_.as<MatchRun>()};
  launch(workspace.stream(), count_rows_by_leader, keys_.rows, args);
  exclusive_sum(workspace, counts);
  launch(workspace.stream(), place_rows_by_leader, keys_.rows, args);
}

JoinProbe JoinTable::describe(Workspace& workspace, const Chunk& chunk,
                              const std::vector<int>& keys, Buffer& many_keys) const {
  JoinProbe probe{index_, {}, nullptr, use_.yield, leader_was_matched_.data(), nullptr};
  const std::vector<KeyColumn> described = key_columns(chunk, keys);
  if (described.size() <= JoinProbe::most_own_keys) {
    std::ranges::copy(described, probe.own_keys);
  } else {
    many_keys = workspace.upload(described);
    probe.many_keys = many_keys.as<KeyColumn>();
  }
  return probe;
}

MarkedRows JoinTable::mark(Workspace& workspace, const Chunk& chunk, const std::vector<int>& keys,
                           ProbeYield yield, const KeyTests& tests,
                           const Buffer& build_rows) const {
  MarkedRows marked(workspace, chunk.rows);
  Buffer many_keys;
  JoinProbe probe = describe(workspace, chunk, keys, many_keys);
  probe.yield = yield;
  probe.begins = build_rows.as<u32>();
  const bool is_dense = kind() == Kind::bitmap || kind() == Kind::direct;
  const auto& sparse = kind() == Kind::packed ? mark_packed_matches : mark_matches;
  launch(workspace.stream(), is_dense ? mark_dense_matches : sparse, marked.threads(),
         {probe, tests, marked.marks()});
  return marked;
}

std::size_t JoinTable::probe_reservation(i64 rows) {
  return reserved_size(rows * sizeof(u64)) + selection_reservation(rows, rows);
}

Matches JoinTable::probe(Workspace& workspace, const Chunk& chunk, const std::vector<int>& keys,
                         ProbeYield yield) const {
  const bool yields_several = yields_several_ && yield == use_.yield;
  Matches matches{chunk.rows};
  if (yields_build_rows() && yield == use_.yield)
    matches.begins = workspace.allocate_array<u32>(chunk.rows);
  if (!yields_several) {
    const KeyTests none;
    const MarkedRows marked = mark(workspace, chunk, keys, yield, none, matches.begins);
    matches.selected = marked.list(workspace, {Buffer{}}, false).front();
    matches.total = marked.count();
    return matches;
  }
  matches.offsets = workspace.allocate_array<u64>(chunk.rows + 1);
  matches.total = matches.offsets.slice(chunk.rows * sizeof(u64), sizeof(u64));
  workspace.stream().fill(matches.total.data(), 0, sizeof(u64));
  Buffer many_keys;
  JoinProbe probe = describe(workspace, chunk, keys, many_keys);
  probe.begins = matches.begins.as<u32>();
  launch(workspace.stream(), count_matches, chunk.rows, {probe, matches.offsets.as<u64>()});
  exclusive_sum(workspace, matches.offsets);
  return matches;
}

std::size_t JoinTable::pairs_reservation(i64 count) {
  return 2 * reserved_size(count * sizeof(u32));
}

RowPairs JoinTable::pairs(Workspace& workspace, const Matches& matches, i64 first,
                          i64 count) const {
  if (yields_several_) {
    RowPairs pairs{workspace.allocate_array<u32>(count), workspace.allocate_array<u32>(count)};
    launch(workspace.stream(), expand_matches, count,
           {matches.offsets.as<u64>(), matches.begins.as<u32>(),
            static_cast<u32>(matches.probe_rows), index_.listed_rows, static_cast<u64>(first),
            pairs.probe.as<u32>(), pairs.build.as<u32>()});
    return pairs;
  }
  if (count == matches.probe_rows) return {{}, matches.begins};
  RowPairs pairs{matches.selected.slice(first * sizeof(u32), count * sizeof(u32)), {}};
  if (yields_build_rows()) {
    pairs.build = workspace.allocate_array<u32>(count);
    copy_rows(workspace.stream(), {matches.begins.data(), nullptr, nullptr, pairs.probe.as<u32>()},
              sizeof(u32), count, {pairs.build.data(), nullptr});
  }
  return pairs;
}

Selection JoinTable::build_rows(Workspace& workspace, bool matched) const {
  const Buffer marks = workspace.allocate(keys_.rows);
  launch(workspace.stream(), mark_build_rows, keys_.rows,
         {leader_of_row_.as<u32>(), leader_was_matched_.data(), matched, marks.data()});
  return select_marked(workspace, marks, keys_.rows);
}

}  // namespace headrace
