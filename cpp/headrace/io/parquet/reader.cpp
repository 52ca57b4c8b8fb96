#include "headrace/io/parquet/reader.hpp"

#include <algorithm>
#include <utility>

#include "headrace/io/parquet/bloom_filter.hpp"
#include "headrace/io/parquet/completion.hpp"
#include "headrace/io/parquet/decode.hpp"
#include "headrace/io/parquet/fetch.hpp"
#include "headrace/io/parquet/narrowing.hpp"
#include "headrace/io/parquet/numbering.hpp"
#include "headrace/io/parquet/pruning.hpp"
#include "headrace/io/parquet/survivors.hpp"
#include "headrace/io/parquet/tuning.hpp"

namespace headrace::parquet {
namespace {

BatchLimits limits_of(const Context& context) {
  const bool is_host = context.device().is_host();
  const Budget& budget = *context.memory().budget;
  const auto scans = static_cast<u64>(std::max(context.settings().scans, 1));
  const bool can_spill = !budget.relief()->obstacle();
  const u64 divisor = can_spill ? tuning::budget_divisor : tuning::unspilled_budget_divisor * scans;
  BatchLimits limits;
  const u64 most = std::clamp<u64>(budget.limit() / tuning::ample_budget_divisor,
                                   tuning::scan_memory, tuning::ample_scan_memory);
  limits.scan_memory = std::min(most, budget.limit() / divisor);
  const u64 gpu_lanes =
      limits.scan_memory < tuning::scan_memory ? tuning::limited_lanes : tuning::lanes;
  limits.lanes = std::clamp<u64>(limits.scan_memory / tuning::least_lane_memory, 1,
                                 is_host ? tuning::host_lanes : gpu_lanes);
  const u64 for_chunks = std::min(context.settings().chunk_bytes, tuning::scan_memory) *
                         tuning::batch_memory_in_chunks;
  limits.batch_weight =
      std::min(limits.scan_memory / limits.lanes, std::max(for_chunks, tuning::least_batch_memory));
  if (is_host) limits.batch_weight = std::min(limits.batch_weight, tuning::host_batch_memory);
  return limits;
}

// The device has nothing to do until the first batch is read, nor the link while the last ones are
// decoded, so those are smaller.
u64 target_weight(const BatchLimits& limits, std::size_t batches_before, u64 weight_left) {
  const u64 step = limits.batch_weight / tuning::ramp_steps;
  return std::min({limits.batch_weight, step * (batches_before + 1),
                   std::max(step, weight_left / tuning::ramp_steps)});
}

// Equal chunks of at most about `chunk_bytes`.
i64 rows_per_chunk(i64 rows, u64 decoded_bytes, u64 chunk_bytes) {
  // Even rows without columns are given columns downstream.
  const u64 bytes = decoded_bytes > 0 ? decoded_bytes : static_cast<u64>(rows) * sizeof(u64);
  const u64 chunks = (bytes - 1) / std::max<u64>(chunk_bytes, 1) + 1;
  return std::min(max_chunk_rows, static_cast<i64>(divide_up(static_cast<u64>(rows), chunks)));
}

// Testing rows in the scan pays only if it spares much decoding.
std::optional<RowTest> test_for(const ParquetScanRequest& request) {
  if (!request.condition_hides_no_error) return std::nullopt;
  RowTest test(request.condition, request.schema, tuning::most_test_steps);
  std::size_t tested_width = 0;
  std::size_t width = 0;
  for (const std::size_t column : test.columns())
    tested_width += width_of(request.schema[column].type);
  for (const Field& field : request.schema) width += width_of(field.type);
  if (tested_width == 0 || tested_width > width / 2) return std::nullopt;
  return test;
}

// The values that a filter may pass, if they are few enough to look each one up.
std::optional<PruningCondition> few_keys(const ScanFilters::Entry& entry) {
  const std::optional<KeyRange>& range = entry.filter->range();
  if (!range || range->size() > i128{tuning::most_probed_keys}) return std::nullopt;
  PruningCondition keys{PruningCondition::Test::any_of};
  for (i128 key = range->least; key <= range->greatest; ++key) {
    keys.children.push_back({PruningCondition::Test::equal, entry.column,
                             std::string(reinterpret_cast<const char*>(&key), sizeof(key))});
  }
  return keys;
}

}  // namespace

Task<> Reader::plan() { return plan(std::nullopt); }

Task<> Reader::plan(std::optional<Catalog> catalog) {
  if (!catalog) catalog = co_await read_catalog(context_, files_, request_);
  catalog_ = std::move(*catalog);
  files_.expect_versions(catalog_.versions);
  if (files_.size() <= FileSet::most_open) {
    // An open file can still be read after it has been replaced or removed.
    Job open_all = [this](Staging&) {
      for (const GroupRows& group : catalog_.groups) files_.open(group.file);
    };
    co_await context_.run_job(std::move(open_all));
  }
  BatchLimits limits = limits_of(context_);
  limits.numbering_width = numbering_width(request_);
  co_await narrow_catalog(context_, files_, request_, catalog_);
  test_ = test_for(request_);
  layouts_ = Layouts(request_.schema, catalog_);
  segments_ =
      co_await cut_into_segments(context_, files_, request_.schema, layouts_, catalog_, limits);
  catalog_.groups = {};
  form_batches(limits);
}

void Reader::form_batches(const BatchLimits& limits) {
  u64 weight_left = 0;
  for (const Segment& segment : segments_) weight_left += segment.weight;
  u64 heaviest = 1;
  u64 chunks = 0;
  for (std::size_t next = 0; next < segments_.size();) {
    const u64 target = target_weight(limits, batches_.size(), weight_left);
    const std::size_t first = next;
    u64 weight = 0;
    u64 decoded_bytes = 0;
    u64 file_bytes = 0;
    i64 rows = 0;
    do {
      for (const ColumnPart& part : segments_[next].parts) {
        file_bytes += part.dictionary.size + part.pages.size;
      }
      weight += segments_[next].weight;
      decoded_bytes += segments_[next].decoded_bytes;
      rows += segments_[next].rows;
      ++next;
    } while (next < segments_.size() && weight + segments_[next].weight <= target &&
             rows + segments_[next].rows <= max_chunk_rows &&
             &layouts_.of(segments_[next].file) == &layouts_.of(segments_[first].file));
    const i64 chunk_rows = rows_per_chunk(rows, decoded_bytes, context_.settings().chunk_bytes);
    const auto batch_chunks = static_cast<u64>(divide_up(rows, chunk_rows));
    batches_.push_back({first, next - first, chunk_rows, chunks, batch_chunks, weight, file_bytes});
    chunks += batch_chunks;
    weight_left -= weight;
    heaviest = std::max(heaviest, weight);
  }
  lanes_ =
      std::min(std::clamp<u64>(limits.scan_memory / heaviest, 1, limits.lanes), batches_.size());
}

std::vector<Segment> Reader::unpruned_segments(const Batch& batch,
                                               std::span<const ScanFilters::Entry> filters) {
  std::vector<Segment> segments;
  for (const Segment& segment : std::span(segments_).subspan(batch.first_segment, batch.segments)) {
    const auto lets_pass = [&](const ScanFilters::Entry& entry) {
      const auto column = static_cast<std::size_t>(entry.column);
      expect(column < segment.parts.size(), "a join filter is on a column of the scan");
      return may_pass(*entry.filter, segment.parts[column].chunk);
    };
    if (std::ranges::all_of(filters, lets_pass)) {
      segments.push_back(segment);
    } else if (segment.is_first_of_group) {
      ++context_.counters().row_groups_pruned;
    }
  }
  return segments;
}

Task<> Reader::look_up_keys(const ScanFilters::Entry& entry, std::vector<Segment>& segments) {
  const auto has_filter = [&](const Segment& segment) {
    return segment.parts[entry.column].chunk.indexes.bloom_filter != 0;
  };
  const std::optional<PruningCondition> keys =
      std::ranges::any_of(segments, has_filter) ? few_keys(entry) : std::nullopt;
  if (!keys) co_return;
  Job look_up = [&](Staging&) {
    std::erase_if(segments, [&](const Segment& segment) {
      std::vector<ColumnChunk> chunks;
      for (const ColumnPart& part : segment.parts) chunks.push_back(part.chunk);
      if (passes_bloom_filters(*keys, *files_.open(segment.file), catalog_.types[segment.file],
                               chunks)) {
        return false;
      }
      context_.counters().row_groups_pruned += segment.is_first_of_group ? 1 : 0;
      context_.counters().row_groups_pruned_by_bloom_filters += segment.is_first_of_group ? 1 : 0;
      return true;
    });
  };
  co_await context_.run_job(std::move(look_up));
}

Task<std::optional<FetchedBatch>> Reader::fetch(const Batch& batch, const JobRunner& run) {
  const ScanInputs inputs{files_, layouts_.of(segments_[batch.first_segment].file), catalog_};
  const std::vector<ScanFilters::Entry> filters = filters_.arrived();
  std::vector<Segment> segments = unpruned_segments(batch, filters);
  for (const ScanFilters::Entry& entry : filters) co_await look_up_keys(entry, segments);
  if (segments.empty()) co_return std::nullopt;
  std::optional<FetchedBatch> fetched = co_await fetch_batch(context_, inputs, segments, run);
  co_return fetched;
}

Task<Chunk> Reader::read(Workspace& workspace, const Batch& batch) {
  const JobRunner run = plain_runner(context_);
  std::optional<FetchedBatch> fetched = co_await fetch(batch, run);
  Chunk chunk;
  if (fetched) chunk = co_await decode(workspace, *fetched);
  co_return chunk;
}

// Only a column whose pages decode to the scan's type can be tested.
FilterChoice Reader::choose_filters(const FetchedBatch& fetched) {
  const auto is_plain = [&](std::size_t column) {
    return fetched.columns.at(column).form == Form::plain;
  };
  const bool is_worth_testing = test_ &&
                                static_cast<u64>(fetched.rows) >= tuning::least_tested_rows &&
                                std::ranges::all_of(test_->columns(), is_plain);
  FilterChoice choice = policy_.choose(filters_.arrived(), is_worth_testing ? &*test_ : nullptr);
  for (auto i = std::ssize(choice.filters) - 1; i >= 0; --i) {
    if (is_plain(static_cast<std::size_t>(choice.filters[i].column))) continue;
    choice.filters.erase(choice.filters.begin() + i);
    choice.numbers.erase(choice.numbers.begin() + i);
  }
  return choice;
}

Task<Chunk> Reader::decode(Workspace& workspace, FetchedBatch& fetched) {
  const ScanInputs inputs{files_, layouts_.of(fetched.runs.front().file), catalog_};
  const FilterChoice choice = choose_filters(fetched);
  if (choice.filters.empty() && choice.test == nullptr) {
    const Pass pass = whole_pass(fetched);
    Chunk chunk = co_await decode_batch(context_, workspace, inputs, fetched, pass);
    Task<Chunk> completion =
        complete_batch(context_, workspace, inputs, request_, fetched, pass, std::move(chunk));
    chunk = co_await completion;
    co_return chunk;
  }
  FilterOutcome outcome;
  Chunk chunk =
      co_await decode_survivors(context_, workspace, inputs, request_, fetched, choice, outcome);
  policy_.learn(choice, outcome);
  context_.counters().rows_dropped_by_predicates += outcome.rows - outcome.rows_left_by_test;
  context_.counters().rows_dropped_by_join_filters +=
      outcome.rows_left_by_test - static_cast<u64>(chunk.rows);
  co_return chunk;
}

}  // namespace headrace::parquet
