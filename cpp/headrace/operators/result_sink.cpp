#include "headrace/operators/result_sink.hpp"

#include <algorithm>
#include <utility>

#include "headrace/column/arrow_export.hpp"
#include "headrace/column/nested_export.hpp"
#include "headrace/operators/steps.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {
namespace {

constexpr int workers = 2;
constexpr u64 batches_ahead = 2;
// Up to this much takes less time to copy and convert than to hand to the worker threads.
constexpr std::size_t small_batch_bytes = std::size_t{128} << 10;

Task<> download_here(Context& context, Workspace& workspace,
                     const std::vector<Download>& downloads) {
  std::vector<Buffer> copies;
  copies.reserve(downloads.size());
  for (const Download& download : downloads) {
    const std::shared_ptr<u8> unowned(std::shared_ptr<u8>(), const_cast<u8*>(download.source));
    copies.push_back(workspace.download({unowned, download.bytes}));
  }
  co_await context.finish(workspace);
  for (std::size_t i = 0; i < copies.size(); ++i) {
    if (!copies[i].empty()) downloads[i].land(0, {copies[i].data(), copies[i].size()});
  }
}

// One huge page of the result, so that no two threads wait for the same page fault.
constexpr std::size_t job_bytes = Staging::piece_bytes;

std::map<int, Origin> take_borrowed(Chunk& chunk) {
  std::map<int, Origin> borrowed;
  if (chunk.rows < tuning::least_borrowed_rows) return borrowed;
  int position = 0;
  for (Column& column : std::exchange(chunk.columns, {})) {
    if (const std::optional<Origin> origin = find_origin(column)) {
      borrowed.emplace(position, *origin);
    } else {
      chunk.columns.push_back(std::move(column));
    }
    ++position;
  }
  return borrowed;
}

Task<> download_on_workers(Context& context, const std::vector<Download>& downloads) {
  std::vector<Job> jobs;
  for (const Download& download : downloads) {
    for (std::size_t start = 0; start < download.bytes; start += job_bytes) {
      jobs.emplace_back([&download, start](Staging& staging) {
        staging.download(download.source + start, std::min(job_bytes, download.bytes - start),
                         [&](std::size_t offset, std::span<const u8> piece) {
                           download.land(start + offset, piece);
                         });
      });
    }
  }
  return context.run_jobs(std::move(jobs));
}

Task<> for_each_block(Context& context, NestedExport& nested,
                      void (NestedExport::*step)(std::size_t)) {
  std::vector<Job> jobs;
  jobs.reserve(nested.blocks());
  for (std::size_t block = 0; block < nested.blocks(); ++block) {
    jobs.emplace_back([&nested, step, block](Staging&) { (nested.*step)(block); });
  }
  return context.run_jobs(std::move(jobs));
}

Task<> decode_nested(Context& context, const DataType& type, ArrowArray& column) {
  NestedExport nested(type, ArrowOwner(column));
  co_await for_each_block(context, nested, &NestedExport::count);
  nested.allocate();
  co_await for_each_block(context, nested, &NestedExport::write);
  column = std::exchange(*nested.take().get(), {});
}

Task<ResultBatch> download(Context& context, Workspace& workspace, Chunk chunk) {
  std::map<int, Origin> borrowed = take_borrowed(chunk);
  chunk = co_await compact(context, workspace, std::move(chunk));
  ArrowExport exported = export_chunk(chunk);
  if (chunk.device_bytes() <= small_batch_bytes) {
    co_await download_here(context, workspace, exported.downloads);
  } else {
    co_await download_on_workers(context, exported.downloads);
  }
  const std::vector<DataType> types = std::exchange(chunk, {}).types();
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (is_nested(types[i]))
      co_await decode_nested(context, types[i], *exported.batch->children[i]);
  }
  ResultBatch batch{std::move(borrowed), std::move(exported.batch)};
  co_return batch;
}

}  // namespace

ResultSink::ResultSink(Context& context) : context_(context), room_(context.runtime()) {
  context.on_failure([this] { end(); });
}

Task<> ResultSink::run(Channel& input) {
  const std::function<Task<>()> worker = [this, &input] { return download_chunks(input); };
  co_await run_workers(context_, workers, worker);
  end();
}

Task<> ResultSink::download_chunks(Channel& input) {
  Workspace workspace = context_.workspace();
  for (;;) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    ResultBatch batch = co_await download(context_, workspace, std::move(message->chunk));
    co_await deliver(message->sequence, std::move(batch));
  }
}

Task<> ResultSink::deliver(u64 sequence, ResultBatch batch) {
  std::unique_lock lock(mutex_);
  while (!ended_ && sequence >= taken_ + batches_ahead) co_await room_.wait(lock);
  batches_.emplace(sequence, std::move(batch));
  context_.set_waiting_for_consumer(batches_.contains(taken_));
  news_.notify_all();
}

void ResultSink::end() {
  const std::lock_guard lock(mutex_);
  ended_ = true;
  room_.notify_all();
  news_.notify_all();
}

bool ResultSink::wait_for(std::chrono::nanoseconds timeout) {
  std::unique_lock lock(mutex_);
  return news_.wait_for(lock, timeout, [this] { return has_news(); });
}

bool ResultSink::has_batch() {
  const std::lock_guard lock(mutex_);
  return !context_.failed() && batches_.contains(taken_);
}

std::optional<ResultBatch> ResultSink::take() {
  std::unique_lock lock(mutex_);
  news_.wait(lock, [this] { return has_news(); });
  if (context_.failed() || !batches_.contains(taken_)) return std::nullopt;
  const Runtime::Activity activity(context_.runtime());
  auto batch = batches_.extract(taken_++);
  context_.set_waiting_for_consumer(batches_.contains(taken_));
  room_.notify_all();
  return std::move(batch.mapped());
}

}  // namespace headrace
