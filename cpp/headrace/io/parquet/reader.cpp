#include "headrace/io/parquet/reader.hpp"

#include <algorithm>
#include <utility>

#include "headrace/io/parquet/decode.hpp"
#include "headrace/io/parquet/fetch.hpp"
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
  limits.scan_memory = std::min(tuning::scan_memory, budget.limit() / divisor);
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

Task<bool> run_all(Context& context, std::vector<Job> jobs) {
  co_await context.run_jobs(std::move(jobs));
  co_return true;
}

}  // namespace

Task<> Reader::plan() { return plan(std::nullopt); }

Task<> Reader::plan(std::optional<Catalog> catalog) {
  if (!catalog) catalog = co_await read_catalog(context_, files_, request_);
  catalog_ = std::move(*catalog);
  files_.expect_versions(catalog_.versions);
  const BatchLimits limits = limits_of(context_);
  segments_ = co_await cut_into_segments(context_, files_, request_.schema, catalog_, limits);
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
             rows + segments_[next].rows <= max_chunk_rows);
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

Task<std::optional<FetchedBatch>> Reader::fetch(const Batch& batch, const JobRunner& run) {
  const ScanInputs inputs{files_, request_.schema, catalog_};
  const std::vector<Segment> segments = unpruned_segments(batch, filters_.arrived());
  if (segments.empty()) co_return std::nullopt;
  std::optional<FetchedBatch> fetched = co_await fetch_batch(context_, inputs, segments, run);
  co_return fetched;
}

Task<Chunk> Reader::read(Workspace& workspace, const Batch& batch) {
  const JobRunner run = [this](std::vector<Job> jobs) {
    return run_all(context_, std::move(jobs));
  };
  std::optional<FetchedBatch> fetched = co_await fetch(batch, run);
  Chunk chunk;
  if (fetched) chunk = co_await decode(workspace, *fetched);
  co_return chunk;
}

Task<Chunk> Reader::decode(Workspace& workspace, FetchedBatch& fetched) {
  const ScanInputs inputs{files_, request_.schema, catalog_};
  const FilterChoice choice = policy_.choose(filters_.arrived());
  if (choice.filters.empty()) {
    const Pass pass = whole_pass(fetched);
    Chunk chunk = co_await decode_batch(context_, workspace, inputs, fetched, pass);
    co_return chunk;
  }
  FilterOutcome outcome;
  Chunk chunk = co_await decode_survivors(context_, workspace, inputs, fetched, choice, outcome);
  policy_.learn(choice, outcome);
  context_.counters().rows_dropped_by_join_filters += static_cast<u64>(fetched.rows - chunk.rows);
  co_return chunk;
}

}  // namespace headrace::parquet
