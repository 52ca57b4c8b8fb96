#include "headrace/io/parquet/reader.hpp"

#include <algorithm>
#include <utility>

#include "headrace/io/parquet/decode.hpp"
#include "headrace/io/parquet/fetch.hpp"
#include "headrace/io/parquet/tuning.hpp"

namespace headrace::parquet {
namespace {

BatchLimits limits_of(const Context& context) {
  const bool is_host = context.device().is_host();
  BatchLimits limits;
  limits.scan_memory =
      std::min(tuning::scan_memory, context.memory().budget->limit() / tuning::budget_divisor);
  limits.lanes = std::clamp<u64>(limits.scan_memory / tuning::least_lane_memory, 1,
                                 is_host ? tuning::host_lanes : tuning::lanes);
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

}  // namespace

Task<> Reader::plan() {
  catalog_ = co_await read_catalog(context_, files_, request_);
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
    i64 rows = 0;
    do {
      weight += segments_[next].weight;
      decoded_bytes += segments_[next].decoded_bytes;
      rows += segments_[next].rows;
      ++next;
    } while (next < segments_.size() && weight + segments_[next].weight <= target &&
             rows + segments_[next].rows <= max_chunk_rows);
    const i64 chunk_rows = rows_per_chunk(rows, decoded_bytes, context_.settings().chunk_bytes);
    batches_.push_back({first, next - first, chunk_rows, chunks});
    chunks += static_cast<u64>(divide_up(rows, chunk_rows));
    weight_left -= weight;
    heaviest = std::max(heaviest, weight);
  }
  lanes_ =
      std::min(std::clamp<u64>(limits.scan_memory / heaviest, 1, limits.lanes), batches_.size());
}

Task<Chunk> Reader::read(Workspace& workspace, const Batch& batch) {
  const ScanInputs inputs{files_, request_.schema, catalog_};
  const auto segments = std::span(segments_).subspan(batch.first_segment, batch.segments);
  FetchedBatch fetched = co_await fetch_batch(context_, workspace, inputs, segments);
  Task<Chunk> decoding = decode_batch(context_, workspace, inputs, std::move(fetched));
  Chunk chunk = co_await decoding;
  co_return chunk;
}

}  // namespace headrace::parquet
