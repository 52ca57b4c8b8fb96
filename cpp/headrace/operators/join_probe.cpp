// The part of a `JoinPass` that takes probe rows past its table.
#include <algorithm>
#include <map>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/key_columns.hpp"
#include "headrace/operators/join_pass.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {
namespace {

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
  const i64 most = rows_per_result(chunk);
  // A chunk that might yield too many rows for one result is tried, until one does.
  if (!table_->yields_several() && (chunk.rows <= most || !results_are_large_)) {
    Chunk result = co_await probe_once(workspace, chunk);
    if (result.rows <= most) {
      chunk = {};
      if (result.rows > 0) co_await work_.sink(std::move(result));
      co_return;
    }
    results_are_large_ = true;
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

}  // namespace headrace
