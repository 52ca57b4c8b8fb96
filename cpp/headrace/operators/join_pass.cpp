#include "headrace/operators/join_pass.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/key_columns.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {
namespace {

using Kind = Join::Kind;

Join::Comparison mirrored(Join::Comparison comparison) {
  using enum Join::Comparison;
  switch (comparison) {
    case less: return greater;
    case less_equal: return greater_equal;
    case greater: return less;
    case greater_equal: return less_equal;
    default: return equal;
  }
}

Task<KeyRanges> measure_ranges(Context& context, Workspace& workspace, const Chunk& keys) {
  co_await context.reserve(workspace, keys.columns.size() * reserved_size(1));
  std::vector<Buffer> measured;
  for (const Column& key : keys.columns)
    measured.push_back(JoinFilter::measure_range(workspace, key));
  co_await context.finish(workspace);
  KeyRanges ranges;
  for (const Column& key : keys.columns) {
    ranges.push_back(JoinFilter::range_in(measured[ranges.size()], key.type));
  }
  co_return ranges;
}

Chunk no_rows_of(const std::vector<DataType>& types) {
  Chunk chunk;
  for (const DataType& type : types) chunk.columns.push_back({type});
  return chunk;
}

// Each of a probe's arrays has a value for each row, so they can rest beside the rows as columns.
Chunk with_matches(Chunk chunk, const Matches& matches) {
  const auto add = [&](const Buffer& values, TypeId type) {
    if (values.empty()) return;
    chunk.columns.push_back(Column{{type}, chunk.rows, {}, values}.slice(0, chunk.rows));
  };
  add(matches.begins, TypeId::uint32);
  add(matches.offsets, TypeId::uint64);
  add(matches.selected, TypeId::uint32);
  return chunk;
}

}  // namespace

std::size_t JoinWork::index_bytes_per_row() const {
  return JoinTable::peak_bytes_per_row(!join.left.keys.empty(), !filters_left_rows());
}

Task<bool> index_keys(Context& context, Workspace& workspace, JoinTable& table,
                      const Join::Input& role) {
  co_await context.reserve(workspace, table.index_reservation());
  const Buffer flag = table.index(workspace);
  const u32 keys_repeat = co_await context.read<u32>(workspace, flag);
  if (keys_repeat != 0 && role.if_keys_repeat) {
    throw Error(role.if_keys_repeat->kind, role.if_keys_repeat->message);
  }
  co_return keys_repeat != 0;
}

JoinPass::JoinPass(const JoinWork& work, std::size_t build_side, bool is_block)
    : work_(work),
      context_(work.context),
      build_side_(build_side),
      probe_side_(1 - build_side),
      is_block_(is_block),
      result_row_bytes_(row_bytes_of(checked_types(work.join, work.types[0], work.types[1]))) {}

JoinTable::Use JoinPass::table_use() const {
  const Join& join = work_.join;
  JoinTable::Use use{
      .comparisons = {join.comparison, join.second_comparison.value_or(join.comparison)},
      .nulls_equal = join.nulls_equal,
      .checks_uniqueness = work_.role(build_side_).if_keys_repeat.has_value(),
      .keeps_order = join.order != Join::Order::none,
      .hash_mask = context_.settings().hash_mask};
  if (build_side_ == 0) std::ranges::transform(use.comparisons, use.comparisons.begin(), mirrored);
  if (!work_.filters_left_rows()) {
    use.yield = work_.keeps_unmatched(probe_side_) && !is_block_ ? ProbeYield::matches_or_once
                                                                 : ProbeYield::matches;
    use.tracks_matched_rows = work_.keeps_unmatched(build_side_);
  } else if (build_side_ == 0) {
    use.tracks_matched_rows = true;
  } else {
    use.yield =
        join.kind == Kind::semi ? ProbeYield::once_if_matched : ProbeYield::once_if_unmatched;
  }
  return use;
}

Task<> JoinPass::build(Workspace& workspace, RowStore rows, std::size_t spare_bytes,
                       const std::vector<FilterTarget>& filter_targets) {
  const Join::Input& role = work_.role(build_side_);
  bytes_ = rows.bytes();
  Chunk all = no_rows_of(work_.types[build_side_]);
  if (!rows.empty()) all = co_await rows.take_all(workspace);
  build_outputs_ = columns_of(all, role.outputs);
  result_row_bytes_ += string_bytes(build_outputs_) / std::max<i64>(all.rows, 1);
  const Chunk keys = columns_of(all, role.keys);

  const KeyRanges ranges = co_await measure_ranges(context_, workspace, keys);
  co_await make_filters(workspace, keys, ranges, filter_targets, spare_bytes / 2);

  JoinTable::Use use = table_use();
  use.spare_bytes = spare_bytes / 2;
  table_ = std::make_unique<JoinTable>(keys, use, ranges);
  const bool keys_repeat = co_await index_keys(context_, workspace, *table_, role);
  for (const auto& [key, filter] : filters_) {
    if (keys.columns.size() == 1 && !keys_repeat && table_->kind() == JoinIndex::Kind::direct &&
        !keys.columns.front().is_nullable()) {
      filter->note_distinct_keys();
    }
  }
  for (const FilterTarget& target : filter_targets) target.send(filters_[target.key], true);
  co_await context_.reserve(workspace, table_->list_reservation(keys_repeat));
  table_->list_rows(workspace, keys_repeat);
  workspace.release_reservation();
  co_await context_.finish(workspace);
  bytes_ += table_->bytes();
}

Task<> JoinPass::make_filters(Workspace& workspace, const Chunk& keys, const KeyRanges& ranges,
                              const std::vector<FilterTarget>& targets, std::size_t spare_bytes) {
  for (const FilterTarget& target : targets) {
    if (filters_.contains(target.key)) continue;
    const std::size_t spare = spare_bytes / keys.columns.size();
    const std::size_t bytes = JoinFilter::reservation(keys.rows, ranges[target.key], spare);
    co_await context_.reserve(workspace, bytes);
    filters_[target.key] = std::make_shared<JoinFilter>(workspace, keys.columns[target.key],
                                                        ranges[target.key], spare);
    bytes_ += bytes;
  }
}

// A filter stays in the cache where the table may not, and needs no look at the build side's keys.
KeyTests JoinPass::tests_for(const Chunk& chunk) const {
  KeyTests tests;
  if (most_rows_match_ || table_->kind() == JoinIndex::Kind::bitmap) return tests;
  std::multimap<double, std::pair<const JoinFilter*, const Column*>> by_share;
  for (const auto& [key, filter] : filters_) {
    const Column& column = chunk.columns[work_.role(probe_side_).keys[key]];
    if (filter->passes_all(column)) continue;
    by_share.insert({filter->likely_share(column), {filter.get(), &column}});
  }
  for (const auto& [share, test] : by_share) tests.add(test.first->set(), key_column(*test.second));
  return tests;
}

Task<> JoinPass::probe(Workspace& workspace, const ChunkSource& source, int workers) {
  const std::function<Task<>()> worker = [this, &source] { return probe_chunks(source); };
  co_await run_workers(context_, workers, worker);
  if (table_use().tracks_matched_rows && build_outputs_.rows > 0) {
    co_await send_build_rows(workspace);
  }
}

Task<> JoinPass::probe_chunks(const ChunkSource& source) {
  Workspace workspace = context_.workspace();
  while (!work_.output.abandoned()) {
    std::optional<Chunk> chunk = co_await source(workspace);
    if (!chunk) break;
    co_await probe_chunk(workspace, std::move(*chunk));
  }
}

// A chunk that yields no more rows than it has stays whole, unless they are far too wide for that.
i64 JoinPass::rows_per_result(const Chunk& probe_outputs) const {
  const std::size_t affordable =
      context_.memory().budget->limit() / tuning::whole_result_divisor / result_row_bytes_;
  return std::max(rows_per_chunk(context_, result_row_bytes_),
                  static_cast<i64>(std::min<std::size_t>(probe_outputs.rows, affordable)));
}

Task<> JoinPass::probe_chunk(Workspace& workspace, Chunk chunk) {
  if (chunk.rows == 0) co_return;
  if (!table_->yields_several() && chunk.rows <= rows_per_result(chunk)) {
    Chunk result = co_await probe_once(workspace, std::move(chunk));
    if (result.rows > 0) co_await work_.sink(std::move(result));
    co_return;
  }
  if (table_->yield() == ProbeYield::matches && !filters_.empty() && !most_rows_match_) {
    chunk = co_await without_unmatched(workspace, std::move(chunk));
  }
  if (chunk.rows > 0) co_await probe_and_expand(workspace, std::move(chunk));
}

// Each row is given its build row as a selection, and those that yield nothing are then left out.
Task<Chunk> JoinPass::probe_once(Workspace& workspace, Chunk chunk) {
  const Join::Input& role = work_.role(probe_side_);
  const ProbeYield yield = table_->yield();
  const i64 rows = chunk.rows;
  const bool shows_build_rows = table_->yields_build_rows() &&
                                (!build_outputs_.columns.empty() || yield != ProbeYield::matches);
  const bool drops_some = yield != ProbeYield::nothing && yield != ProbeYield::matches_or_once;
  const std::size_t list_bytes = shows_build_rows ? reserved_size(rows * sizeof(u32)) : 0;
  Chunk result = columns_of(chunk, role.outputs);
  const std::size_t kept_bytes = drops_some ? KeptRows::reservation(result) + list_bytes : 0;
  co_await context_.reserve(workspace, MarkedRows::reservation(rows) + list_bytes + kept_bytes);

  const Buffer build_rows = workspace.allocate_array<u32>(shows_build_rows ? rows : 0);
  const MarkedRows marked =
      table_->mark(workspace, chunk, role.keys, yield, tests_for(chunk), build_rows);
  if (shows_build_rows) {
    result = side_by_side(rows, std::move(result),
                          select_rows(workspace, build_outputs_, build_rows, !drops_some));
  }
  if (!drops_some) {
    workspace.release_reservation();
    co_await context_.finish(workspace);
    if (yield == ProbeYield::nothing) result = {};
    co_return result;
  }
  KeptRows kept(workspace, marked, std::move(result));
  workspace.release_reservation();
  const i64 count = co_await context_.read<i64>(workspace, marked.count());
  most_rows_match_ = (rows - count) * tuning::worthwhile_rejection < rows;
  co_return std::move(kept).take(count);
}

// Counting matches takes several words for each row, so it is spared the rows that have none.
Task<Chunk> JoinPass::without_unmatched(Workspace& workspace, Chunk chunk) {
  const i64 rows = chunk.rows;
  co_await context_.reserve(workspace,
                            MarkedRows::reservation(rows) + KeptRows::reservation(chunk));
  const MarkedRows marked = mark_passing_rows(workspace, rows, tests_for(chunk));
  KeptRows kept(workspace, marked, std::move(chunk));
  workspace.release_reservation();
  const i64 count = co_await context_.read<i64>(workspace, marked.count());
  most_rows_match_ = (rows - count) * tuning::worthwhile_rejection < rows;
  co_return std::move(kept).take(count);
}

// While it waits to send, it holds nothing that cannot spill.
Task<> JoinPass::probe_and_expand(Workspace& workspace, Chunk chunk) {
  const Join::Input& role = work_.role(probe_side_);
  co_await context_.reserve(workspace, JoinTable::probe_reservation(chunk.rows));
  Matches matches = table_->probe(workspace, chunk, role.keys);
  workspace.release_reservation();
  const i64 total = co_await context_.read<i64>(workspace, matches.total);
  if (total * tuning::worthwhile_rejection < chunk.rows) most_rows_match_ = false;
  if (total == 0) co_return;
  chunk = columns_of(chunk, role.outputs);
  const i64 step = rows_per_result(chunk);
  if (total <= step) {
    Chunk result = co_await matched_rows(workspace, std::move(chunk), std::move(matches), 0, total);
    co_await work_.sink(std::move(result));
    co_return;
  }

  const bool has_begins = !matches.begins.empty();
  const bool has_offsets = !matches.offsets.empty();
  Spillable resting(context_, with_matches(std::move(chunk), std::exchange(matches, {})));
  for (i64 first = 0; first < total && !work_.output.abandoned(); first += step) {
    chunk = co_await resting.peek(workspace);
    matches.probe_rows = chunk.rows;
    if (has_begins) matches.begins = chunk.columns[role.outputs.size()].data;
    (has_offsets ? matches.offsets : matches.selected) = chunk.columns.back().data;
    chunk.columns.resize(role.outputs.size());
    Chunk result = co_await matched_rows(workspace, std::move(chunk), std::move(matches), first,
                                         std::min(step, total - first));
    chunk = {};
    matches = {};
    co_await work_.sink(std::move(result));
  }
}

Task<Chunk> JoinPass::matched_rows(Workspace& workspace, Chunk probe_outputs, Matches matches,
                                   i64 first, i64 count) {
  co_await context_.reserve(workspace, JoinTable::pairs_reservation(count) +
                                           select_rows_reservation(probe_outputs, count));
  RowPairs rows = table_->pairs(workspace, matches, first, count);
  Chunk result = co_await result_of(workspace, probe_outputs, std::move(rows), count, false);
  co_return result;
}

Task<RowStore> JoinPass::unmatched(Workspace& workspace, RowStore rows) {
  RowStore rest(context_);
  while (!rows.empty() && !work_.output.abandoned()) {
    const std::optional<Chunk> chunk = co_await rows.take(workspace);
    co_await context_.reserve(workspace, JoinTable::probe_reservation(chunk->rows) +
                                             select_rows_reservation(*chunk, chunk->rows));
    const Matches matches = table_->probe(workspace, *chunk, work_.role(probe_side_).keys,
                                          ProbeYield::once_if_unmatched);
    const i64 total = co_await context_.read<i64>(workspace, matches.total);
    Chunk part = select_rows(workspace, *chunk, matches.selected.slice(0, total * sizeof(u32)));
    co_await rest.keep(workspace, std::move(part));
  }
  workspace.release_reservation();
  co_return rest;
}

Task<> JoinPass::send_build_rows(Workspace& workspace) {
  const i64 rows = build_outputs_.rows;
  co_await context_.reserve(workspace, reserved_size(rows) + selection_reservation(rows, rows));
  const Selection wanted = table_->build_rows(workspace, work_.join.kind == Kind::semi);
  workspace.release_reservation();
  const i64 total = co_await context_.read<i64>(workspace, wanted.count);
  const Chunk no_probe_rows =
      columns_of(no_rows_of(work_.types[probe_side_]), work_.role(probe_side_).outputs);
  const i64 step = rows_per_result(no_probe_rows);
  for (i64 first = 0; first < total && !work_.output.abandoned(); first += step) {
    const i64 count = std::min(step, total - first);
    co_await context_.reserve(workspace, JoinTable::pairs_reservation(count));
    RowPairs pairs{workspace.allocate_array<u32>(count),
                   wanted.indexes.slice(first * sizeof(u32), count * sizeof(u32))};
    static_assert(no_row == 0xffffffffU);
    workspace.stream().fill(pairs.probe.data(), 0xff, pairs.probe.size());
    Chunk result = co_await result_of(workspace, no_probe_rows, std::move(pairs), count, true);
    co_await work_.sink(std::move(result));
  }
}

Chunk JoinPass::side_by_side(i64 rows, Chunk probe_part, Chunk build_part) const {
  if (build_side_ == 0) std::swap(probe_part, build_part);
  Chunk result{rows, std::move(probe_part.columns)};
  std::ranges::move(build_part.columns, std::back_inserter(result.columns));
  return result;
}

Task<Chunk> JoinPass::result_of(Workspace& workspace, const Chunk& probe_outputs, RowPairs rows,
                                i64 count, bool probe_has_no_rows) {
  Chunk left = rows.probe.empty()
                   ? probe_outputs
                   : select_rows(workspace, probe_outputs, rows.probe, probe_has_no_rows);
  Chunk right =
      select_rows(workspace, build_outputs_, rows.build, work_.keeps_unmatched(probe_side_));
  Chunk result = side_by_side(count, std::move(left), std::move(right));
  workspace.release_reservation();
  co_await context_.finish(workspace);
  co_return result;
}

}  // namespace headrace
