#include "headrace/operators/parquet_scan.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "headrace/io/parquet/reader.hpp"
#include "headrace/io/parquet/tuning.hpp"

namespace headrace {
namespace {

using parquet::Batch;
using parquet::FetchedBatch;

// All of them can spill, so a scan that nobody reads yet keeps no memory from anyone.
std::vector<Spillable> slices_of(Context& context, const Chunk& whole, const Batch& batch) {
  std::vector<Spillable> slices;
  for (u64 i = 0; i < batch.chunks; ++i) {
    const i64 row = static_cast<i64>(i) * batch.chunk_rows;
    Chunk chunk;
    if (row < whole.rows) chunk = whole.slice(row, std::min(batch.chunk_rows, whole.rows - row));
    slices.emplace_back(context, std::move(chunk), Spillable::Need::soon);
  }
  return slices;
}

Spillable put_aside(Context& context, Buffer bytes) {
  const auto size = static_cast<i64>(bytes.size());
  Chunk chunk{size};
  chunk.columns.push_back({DataType{TypeId::uint8}, size, {}, std::move(bytes)});
  return {context, std::move(chunk), Spillable::Need::soon};
}

// Each batch is an actor. The first few that have not been sent have a lane, in which they are
// decoded. Later ones are read early whenever the link would otherwise run out of work, and wait
// for their lane still compressed, so they also profit from join filters that arrive meanwhile.
class Scan {
 public:
  Scan(Context& context, parquet::Reader& reader, ScanQuota& quota, Channel& output)
      : context_(context),
        reader_(reader),
        quota_(quota),
        output_(output),
        ended_(context.runtime()) {
    for (const Batch& batch : reader.batches()) total_bytes_ += batch.file_bytes;
  }

  Task<> run() {
    std::size_t started = 0;
    for (; started < reader_.batches().size(); ++started) {
      std::shared_ptr<void> early_share;
      std::function<bool(u64)> may_start = [&](u64 waiting_bytes) {
        if (has_lane(started)) return true;
        if (waiting_bytes < parquet::tuning::enough_waiting_bytes)
          early_share = take_early(started);
        return early_share != nullptr;
      };
      co_await quota_.reads().wait_until(std::move(may_start));
      if (output_.abandoned()) break;
      context_.spawn(run_batch(started, queue_up(started), std::move(early_share)));
    }
    std::unique_lock lock(mutex_);
    while (ended_count_ < started) co_await ended_.wait(lock);
    context_.throw_if_failed();
  }

 private:
  using Place = std::unique_ptr<ReadQueue::Place>;

  [[nodiscard]] bool has_lane(std::size_t index) const {
    return index < ended_count_ + reader_.lanes();
  }

  std::shared_ptr<void> take_early(std::size_t index) {
    const u64 most = context_.device().is_host() ? parquet::tuning::host_early_batches
                                                 : parquet::tuning::early_batches;
    if (index >= ended_count_ + reader_.lanes() + most) return nullptr;
    return quota_.try_take_early(reader_.batches()[index].file_bytes);
  }

  // The smaller scan goes first, since it is the likelier to be a join's build side.
  Place queue_up(std::size_t index) {
    const auto urgency = [this, index] {
      if (output_.abandoned()) return ReadQueue::Urgency::unwanted;
      return has_lane(index) ? ReadQueue::Urgency::needed : ReadQueue::Urgency::early;
    };
    return std::make_unique<ReadQueue::Place>(quota_.reads(), reader_.batches()[index].file_bytes,
                                              total_bytes_, urgency);
  }

  Task<> run_batch(std::size_t index, Place place, std::shared_ptr<void> early_share) {
    try {
      Task<> sending = read_and_send(index, std::move(place), std::move(early_share));
      co_await sending;
    } catch (...) {
      context_.fail(std::current_exception());
    }
    const std::lock_guard lock(mutex_);
    ++ended_count_;
    ended_.notify_all();
    quota_.reads().reconsider();
  }

  Task<> read_and_send(std::size_t index, Place place, std::shared_ptr<void> early_share) {
    const Batch& batch = reader_.batches()[index];
    std::optional<FetchedBatch> fetched;
    std::optional<Spillable> bytes;
    if (early_share) {
      fetched = co_await fetch(batch, std::move(place));
      if (fetched) bytes = put_aside(context_, std::exchange(fetched->bytes, {}));
      co_await wait_for_lane(index);
    }
    std::shared_ptr<void> share = co_await quota_.take(batch.weight);
    early_share.reset();
    if (output_.abandoned()) co_return;
    if (place) fetched = co_await fetch(batch, std::move(place));
    Chunk whole;
    if (fetched) whole = co_await decode(std::move(*fetched), std::move(bytes));
    share.reset();
    std::vector<Spillable> chunks = slices_of(context_, std::exchange(whole, {}), batch);
    for (u64 i = 0; i < batch.chunks; ++i) {
      const bool is_wanted = co_await output_.send(batch.first_chunk + i, std::move(chunks[i]));
      if (!is_wanted) co_return;
    }
  }

  Task<std::optional<FetchedBatch>> fetch(const Batch& batch, Place place) {
    const parquet::JobRunner run = [&](std::vector<Job> jobs) {
      return place->run(std::move(jobs));
    };
    std::optional<FetchedBatch> fetched = co_await reader_.fetch(batch, run);
    place.reset();
    co_return fetched;
  }

  Task<> wait_for_lane(std::size_t index) {
    std::unique_lock lock(mutex_);
    while (!has_lane(index)) co_await ended_.wait(lock);
  }

  Task<Chunk> decode(FetchedBatch fetched, std::optional<Spillable> bytes) {
    Workspace workspace = context_.workspace(Priority::background);
    if (bytes) {
      Chunk taken = co_await bytes->take(workspace);
      expect(taken.columns.front().is_flat(), "bytes come back as they were put aside");
      fetched.bytes = std::move(taken.columns.front().data);
    }
    Chunk chunk = co_await reader_.decode(workspace, fetched);
    fetched = {};
    co_return chunk;
  }

  Context& context_;
  parquet::Reader& reader_;
  ScanQuota& quota_;
  Channel& output_;
  u64 total_bytes_ = 0;

  std::mutex mutex_;
  std::atomic<std::size_t> ended_count_ = 0;
  Signal ended_;
};

}  // namespace

Task<> scan_parquet(Context& context, const ParquetScanRequest& request, const ScanFilters& filters,
                    ScanQuota& quota, Channel& output, std::optional<parquet::Catalog> catalog) {
  parquet::Reader reader(context, request, filters);
  co_await reader.plan(std::move(catalog));
  Scan scan(context, reader, quota, output);
  co_await scan.run();
  output.close();
}

}  // namespace headrace
