#include "headrace/operators/join_pass.hpp"

#include <algorithm>
#include <utility>

#include "headrace/compute/gather.hpp"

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

Task<> JoinPass::probe(Workspace& workspace, const ChunkSource& source, int workers) {
  const std::function<Task<>()> worker = [this, &source] { return probe_chunks(source); };
  co_await run_workers(context_, workers, worker);
  if (table_use().tracks_matched_rows && build_outputs_.rows > 0) {
    co_await send_build_rows(workspace);
  }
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
