#include "headrace/operators/join_pass.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

using Kind = Join::Kind;
using Ranges = std::vector<std::optional<KeyRange>>;

constexpr int probe_workers = 3;

Chunk columns_of(const Chunk& chunk, const std::vector<int>& columns) {
  Chunk chosen{chunk.rows};
  for (const int column : columns) chosen.columns.push_back(chunk.columns[column]);
  return chosen;
}

bool filters_left_rows(Kind kind) { return kind == Kind::semi || kind == Kind::anti; }

bool keeps_unmatched(Kind kind, bool of_left) {
  return kind == Kind::full || kind == (of_left ? Kind::left : Kind::right);
}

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

Task<Ranges> measure_ranges(Context& context, Workspace& workspace, const Chunk& keys) {
  co_await context.reserve(workspace, keys.columns.size() * reserved_size(1));
  std::vector<Buffer> measured;
  for (const Column& key : keys.columns)
    measured.push_back(JoinFilter::measure_range(workspace, key));
  co_await context.finish(workspace);
  Ranges ranges;
  for (const Column& key : keys.columns) {
    ranges.push_back(JoinFilter::range_in(measured[ranges.size()], key.type));
  }
  co_return ranges;
}

// Returns whether keys repeat, unless the input forbids that.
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

}  // namespace

JoinPass::JoinPass(Context& context, const Join& join, JoinInput& build, JoinInput& probe,
                   JoinOutput& output)
    : context_(context),
      join_(join),
      build_(build),
      probe_(probe),
      output_(output),
      builds_left_(&build.role() == &join.left) {
  const std::vector<DataType>& left = (builds_left_ ? build : probe).source().types;
  const std::vector<DataType>& right = (builds_left_ ? probe : build).source().types;
  chunk_rows_ = rows_per_chunk(context, row_bytes_of(checked_types(join, left, right)));
}

Task<> JoinPass::probe(Workspace& workspace) {
  if (probe_.role().if_keys_repeat) co_await check_probe_keys(workspace);
  const std::function<Task<>()> worker = [this] { return probe_chunks(); };
  co_await run_workers(context_, join_.order == Join::Order::none ? probe_workers : 1, worker);
  if (table_use().tracks_matched_rows && build_outputs_.rows > 0)
    co_await send_build_rows(workspace);
}

JoinTable::Use JoinPass::table_use() const {
  JoinTable::Use use{
      .comparisons = {join_.comparison, join_.second_comparison.value_or(join_.comparison)},
      .nulls_equal = join_.nulls_equal,
      .checks_uniqueness = build_.role().if_keys_repeat.has_value(),
      .hash_mask = context_.settings().hash_mask};
  if (builds_left_) std::ranges::transform(use.comparisons, use.comparisons.begin(), mirrored);
  if (!filters_left_rows(join_.kind)) {
    use.yield = keeps_unmatched(join_.kind, !builds_left_) ? ProbeYield::matches_or_once
                                                           : ProbeYield::matches;
    use.tracks_matched_rows = keeps_unmatched(join_.kind, builds_left_);
  } else if (builds_left_) {
    use.tracks_matched_rows = true;
  } else {
    use.yield =
        join_.kind == Kind::semi ? ProbeYield::once_if_matched : ProbeYield::once_if_unmatched;
  }
  return use;
}

Task<> JoinPass::check_probe_keys(Workspace& workspace) {
  co_await probe_.collect_all(context_, workspace);
  const Chunk all = co_await probe_.merge(context_, workspace, probe_.role().keys, false);
  JoinTable table(columns_of(all, probe_.role().keys),
                  {.nulls_equal = join_.nulls_equal, .hash_mask = context_.settings().hash_mask},
                  std::nullopt);
  co_await index_keys(context_, workspace, table, probe_.role());
}

Task<> JoinPass::build(Workspace& workspace) {
  const Join::Input& role = build_.role();
  std::vector<int> needed = role.keys;
  needed.insert(needed.end(), role.outputs.begin(), role.outputs.end());
  const Chunk all = co_await build_.merge(context_, workspace, std::move(needed), true);
  build_outputs_ = columns_of(all, role.outputs);
  const Chunk keys = columns_of(all, role.keys);

  const Ranges ranges = co_await measure_ranges(context_, workspace, keys);
  co_await send_filters(workspace, keys, ranges);

  table_ =
      std::make_unique<JoinTable>(keys, table_use(), ranges.empty() ? std::nullopt : ranges[0]);
  const bool keys_repeat = co_await index_keys(context_, workspace, *table_, role);
  co_await context_.reserve(workspace, table_->list_reservation(keys_repeat));
  table_->list_rows(workspace, keys_repeat);
  workspace.release_reservation();
  co_await context_.finish(workspace);
}

Task<> JoinPass::send_filters(Workspace& workspace, const Chunk& keys, const Ranges& ranges) {
  std::map<int, std::shared_ptr<const JoinFilter>> filters;
  for (const FilterTarget& target : probe_.source().filter_targets) {
    std::shared_ptr<const JoinFilter>& filter = filters[target.key];
    if (!filter) {
      co_await context_.reserve(workspace, JoinFilter::reservation(keys.rows, ranges[target.key]));
      filter =
          std::make_shared<JoinFilter>(workspace, keys.columns[target.key], ranges[target.key]);
      co_await context_.finish(workspace);
    }
    target.scan->add({target.column, filter});
  }
}

Task<> JoinPass::probe_chunks() {
  Workspace workspace = context_.workspace();
  while (!output_.channel.abandoned()) {
    std::optional<Chunk> chunk = co_await probe_.next();
    if (!chunk) break;
    co_await probe_chunk(workspace, std::move(*chunk));
  }
}

Task<> JoinPass::probe_chunk(Workspace& workspace, Chunk chunk) {
  co_await context_.reserve(workspace, JoinTable::probe_reservation(chunk.rows));
  const Matches matches = table_->probe(workspace, chunk, probe_.role().keys);
  workspace.release_reservation();
  const i64 total = co_await context_.read<i64>(workspace, matches.total);
  const Chunk outputs = columns_of(chunk, probe_.role().outputs);
  // A chunk that yields no more rows than it has stays whole.
  const i64 step = std::max(chunk_rows_, chunk.rows);
  for (i64 first = 0; first < total && !output_.channel.abandoned(); first += step) {
    const i64 count = std::min(step, total - first);
    co_await context_.reserve(
        workspace, JoinTable::pairs_reservation(count) + select_rows_reservation(outputs, count));
    RowPairs rows = table_->pairs(workspace, matches, first, count);
    co_await send(workspace, outputs, std::move(rows), count, false);
  }
}

Task<> JoinPass::send_build_rows(Workspace& workspace) {
  const i64 rows = build_outputs_.rows;
  co_await context_.reserve(workspace, reserved_size(rows) + selection_reservation(rows, rows));
  const Selection wanted = table_->build_rows(workspace, join_.kind == Kind::semi);
  const i64 total = co_await context_.read<i64>(workspace, wanted.count);
  Chunk no_probe_rows;
  for (const int column : probe_.role().outputs) {
    no_probe_rows.columns.push_back({probe_.source().types[column]});
  }
  for (i64 first = 0; first < total && !output_.channel.abandoned(); first += chunk_rows_) {
    const i64 count = std::min(chunk_rows_, total - first);
    co_await context_.reserve(workspace, JoinTable::pairs_reservation(count));
    RowPairs pairs{workspace.allocate_array<u32>(count),
                   wanted.indexes.slice(first * sizeof(u32), count * sizeof(u32))};
    static_assert(no_row == 0xffffffffU);
    workspace.stream().fill(pairs.probe.data(), 0xff, pairs.probe.size());
    co_await send(workspace, no_probe_rows, std::move(pairs), count, true);
  }
}

Task<> JoinPass::send(Workspace& workspace, const Chunk& probe_outputs, RowPairs rows, i64 count,
                      bool probe_has_no_rows) {
  Chunk left = rows.probe.empty()
                   ? probe_outputs
                   : select_rows(workspace, probe_outputs, rows.probe, probe_has_no_rows);
  Chunk right = select_rows(workspace, build_outputs_, rows.build,
                            keeps_unmatched(join_.kind, !builds_left_));
  if (builds_left_) std::swap(left, right);
  Chunk result{count, std::move(left.columns)};
  std::ranges::move(right.columns, std::back_inserter(result.columns));
  workspace.release_reservation();
  co_await context_.finish(workspace);
  co_await output_.channel.send(output_.sent++, std::move(result));
}

}  // namespace headrace
