#include "headrace/io/parquet/dictionary_probe.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "headrace/io/parquet/pruning.hpp"
#include "headrace/io/parquet/survivors.hpp"
#include "headrace/io/parquet/tuning.hpp"

namespace headrace::parquet {
namespace {

using Test = PruningCondition::Test;

// Renumbers the columns as 0. False unless they were all `column`, and no null can pass.
bool isolate(PruningCondition& condition, std::optional<int>& column) {
  if (is_connective(condition)) {
    return !condition.children.empty() && std::ranges::all_of(condition.children, [&](auto& child) {
      return isolate(child, column);
    });
  }
  if (!column) column = condition.column;
  return std::exchange(condition.column, 0) == *column && condition.test != Test::is_null;
}

void add_terms(const PruningCondition& condition, std::map<int, PruningCondition>& by_column) {
  if (condition.test == Test::all_of) {
    for (const PruningCondition& child : condition.children) add_terms(child, by_column);
    return;
  }
  PruningCondition term = condition;
  std::optional<int> column;
  if (isolate(term, column)) by_column[*column].children.push_back(std::move(term));
}

// The footer's word on the encodings is not taken, since it is optional and sometimes wrong.
std::optional<PageHeader> complete_dictionary(FileSet& files, const GroupRows& group,
                                              const ColumnChunk& chunk) {
  u64 group_bytes = 0;
  for (const ColumnChunk& other : group.chunks) group_bytes += other.compressed_bytes;
  PageWalker walker(files, {group.file, chunk.offset, chunk.compressed_bytes}, {});
  std::optional<PageHeader> dictionary = walker.next();
  if (!dictionary || dictionary->is_data() || dictionary->offset != 0 || dictionary->values == 0 ||
      (dictionary->encoding != Encoding::plain &&
       dictionary->encoding != Encoding::plain_dictionary) ||
      dictionary->end_offset() > group_bytes / tuning::probed_dictionary_divisor) {
    return std::nullopt;
  }
  while (const std::optional<PageHeader> page = walker.next()) {
    if (!page->is_data() || !has_indexes(*page)) return std::nullopt;
  }
  return dictionary;
}

// Turns dictionary pages into the plain data pages of a column without nulls.
void treat_as_rows(FetchedBatch& batch) {
  FetchedColumn& column = batch.columns.front();
  column.expects_nulls = false;
  for (FetchedPage& page : column.pages) {
    page.header.type = PageType::data_page;
    page.header.encoding = Encoding::plain;
    page.first_row = static_cast<u32>(batch.rows);
    batch.rows += page.take;
  }
}

Catalog required_column(const Catalog& catalog, std::size_t column) {
  Catalog narrow;
  for (const std::vector<ColumnType>& types : catalog.types) {
    std::vector<ColumnType>& only = narrow.types.emplace_back();
    if (!types.empty()) only.emplace_back(types[column]).optional = false;
  }
  return narrow;
}

Task<std::vector<bool>> test_dictionaries(Context& context, const ScanInputs& inputs,
                                          const RowTest& test, std::span<const Segment> segments) {
  const JobRunner run = plain_runner(context);
  std::optional<FetchedBatch> batch = co_await fetch_batch(context, inputs, segments, run);
  treat_as_rows(*batch);
  Workspace workspace = context.workspace();
  std::vector<bool> passes = co_await pages_that_pass(context, workspace, inputs, *batch, test);
  expect(passes.size() == segments.size(), "each segment is one dictionary");
  co_return passes;
}

}  // namespace

std::vector<ColumnDemand> column_demands(const PruningCondition& condition) {
  std::map<int, PruningCondition> by_column;
  add_terms(condition, by_column);
  std::vector<ColumnDemand> demands;
  for (auto& [column, terms] : by_column) {
    if (may_hold(terms, [](const PruningCondition& test) { return test.test != Test::equal; }))
      continue;
    demands.push_back({static_cast<std::size_t>(column), std::move(terms)});
  }
  return demands;
}

Task<std::vector<bool>> probe_dictionaries(Context& context, const ScanInputs& inputs,
                                           const ColumnDemand& demand,
                                           std::span<const GroupRows* const> groups) {
  const Schema schema{inputs.schema[demand.column]};
  std::vector<std::optional<PageHeader>> dictionaries(groups.size());
  std::vector<Job> jobs;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    jobs.emplace_back([&, i](Staging&) {
      const GroupRows& group = *groups[i];
      dictionaries[i] = naming_file(inputs.files.path(group.file), [&] {
        return naming_column(schema.front().name, [&] {
          return complete_dictionary(inputs.files, group, group.chunks[demand.column]);
        });
      });
    });
  }
  co_await context.run_jobs(std::move(jobs));

  const Catalog catalog = required_column(inputs.catalog, demand.column);
  const ScanInputs one_column{inputs.files, schema, catalog};
  const RowTest test(demand.condition, schema, RowTest::step_limit);
  std::vector<bool> may_match(groups.size(), true);
  for (std::size_t next = 0; next < groups.size();) {
    std::vector<Segment> segments;
    std::vector<std::size_t> probed;
    for (u64 bytes = 0; next < groups.size() && bytes <= context.settings().chunk_bytes; ++next) {
      if (!dictionaries[next]) continue;
      const u32 file = groups[next]->file;
      const ColumnChunk& chunk = groups[next]->chunks[demand.column];
      const FileRange page{file, chunk.offset, dictionaries[next]->end_offset()};
      segments.push_back({file, 0, false, {{page, {}, 0, 0, chunk}}});
      probed.push_back(next);
      bytes += dictionaries[next]->uncompressed_bytes;
    }
    if (segments.empty()) break;
    const std::vector<bool> passes =
        co_await test_dictionaries(context, one_column, test, segments);
    for (std::size_t i = 0; i < probed.size(); ++i) may_match[probed[i]] = passes[i];
  }
  co_return may_match;
}

}  // namespace headrace::parquet
