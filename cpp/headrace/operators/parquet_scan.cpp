#include "headrace/operators/parquet_scan.hpp"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "headrace/io/parquet/reader.hpp"

namespace headrace {
namespace {

// All of them can spill, so a scan that nobody reads yet keeps no memory from anyone.
std::vector<Spillable> slices_of(Context& context, const Chunk& whole,
                                 const parquet::Batch& batch) {
  std::vector<Spillable> slices;
  for (u64 i = 0; i < batch.chunks; ++i) {
    const i64 row = static_cast<i64>(i) * batch.chunk_rows;
    Chunk chunk;
    if (row < whole.rows) chunk = whole.slice(row, std::min(batch.chunk_rows, whole.rows - row));
    slices.emplace_back(context, std::move(chunk), Spillable::Need::soon);
  }
  return slices;
}

// Lanes take batches in turn, so that while one reads, others decompress, decode or send.
Task<> run_lane(Context& context, parquet::Reader& reader, std::atomic<std::size_t>& next_batch,
                ScanQuota& quota, Channel& output) {
  Workspace workspace = context.workspace(Priority::background);
  while (!output.abandoned()) {
    const std::size_t index = next_batch++;
    if (index >= reader.batches().size()) break;
    const parquet::Batch& batch = reader.batches()[index];
    std::shared_ptr<void> share = co_await quota.take(batch.weight);
    if (output.abandoned()) break;
    Chunk whole = co_await reader.read(workspace, batch);
    share.reset();
    workspace.release_reservation();
    std::vector<Spillable> chunks = slices_of(context, std::exchange(whole, {}), batch);
    for (u64 i = 0; i < batch.chunks; ++i) {
      const bool is_wanted = co_await output.send(batch.first_chunk + i, std::move(chunks[i]));
      if (!is_wanted) co_return;
    }
  }
}

}  // namespace

Task<> scan_parquet(Context& context, const ParquetScanRequest& request, const ScanFilters& filters,
                    ScanQuota& quota, Channel& output) {
  parquet::Reader reader(context, request, filters);
  co_await reader.plan();
  std::atomic<std::size_t> next_batch = 0;
  std::vector<Task<>> lanes;
  for (std::size_t lane = 0; lane < reader.lanes(); ++lane) {
    lanes.push_back(run_lane(context, reader, next_batch, quota, output));
  }
  co_await context.run_all(std::move(lanes));
  output.close();
}

}  // namespace headrace
