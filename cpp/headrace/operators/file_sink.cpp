#include "headrace/operators/file_sink.hpp"

#include <algorithm>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/primitives.hpp"
#include "headrace/io/write/kernels/items.hpp"
#include "headrace/io/write/tuning.hpp"
#include "headrace/operators/sink_batches.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

std::unique_ptr<writing::FileFormat> format_for(const FileSinkRequest& request) {
  switch (request.format) {
    case FileSinkRequest::Format::parquet: return writing::parquet_format(request);
    case FileSinkRequest::Format::ipc: return writing::ipc_format(request);
    default: return writing::text_format(request);
  }
}

// Heaps say little, since rows may share their strings.
Task<WeighedRows> weigh(Context& context, Workspace& workspace, Chunk chunk, std::size_t leaves) {
  constexpr i64 rows_per_thread = 32;
  co_await context.reserve(workspace, reserved_size(2 * sizeof(u64)));
  const Buffer totals = workspace.allocate_zeroed(2 * sizeof(u64));  // Of strings, and nested.
  const i64 threads = divide_up(chunk.rows, rows_per_thread);
  std::size_t fixed = 0;
  std::size_t scratch = leaves * writing::tuning::scratch_per_value;
  for (const Column& column : chunk.columns) {
    fixed += width_of(column.type);
    if (!holds_views(column.type)) continue;
    scratch += 2 * sizeof(u64);
    launch(workspace.stream(), writing::weigh_views_kernel, threads,
           {column.view(), chunk.rows, threads, totals.as<u64>() + is_nested(column.type)});
  }
  const Buffer seen = workspace.download(totals);
  WeighedRows weighed;
  weighed.chunk = co_await detach(context, workspace, chunk);
  const auto per_row = [&](u64 bytes) {
    return static_cast<double>(bytes) / static_cast<double>(chunk.rows);
  };
  const u64 nested = seen.as<u64>()[1];
  weighed.row_bytes = static_cast<double>(fixed) + per_row(seen.as<u64>()[0] + nested);
  weighed.row_weight = weighed.row_bytes + static_cast<double>(scratch) +
                       per_row(nested * writing::tuning::weight_per_nested_byte);
  co_return weighed;
}

Task<std::vector<u32>> marked_rows(Context& context, Workspace& workspace, Column marks) {
  co_await context.reserve(workspace, column_reservation(marks.type, marks.size) +
                                          selection_reservation(marks.size, marks.size) +
                                          reserved_size(sizeof(u64)));
  const Selection found = select_marked(workspace, flatten(workspace, marks).data, marks.size);
  workspace.release_reservation();
  const u64 count = co_await context.read<u64>(workspace, found.count);
  const Buffer seen = workspace.download(found.indexes.slice(0, count * sizeof(u32)));
  co_await context.finish(workspace);
  co_return std::vector<u32>(seen.as<u32>(), seen.as<u32>() + count);
}

Task<Chunk> list_files(Context& context, Workspace& workspace, Chunk keys, NewFiles files) {
  const i64 count = std::ssize(files.names);
  if (count == 0) co_return Chunk{};
  co_await context.reserve(
      workspace, select_rows_reservation(keys, count) + (2 * reserved_size(count * sizeof(u64))));
  Chunk list = select_rows(workspace, keys, workspace.upload(files.first_rows));
  list.columns.push_back({{TypeId::uint64}, count, {}, workspace.upload(files.names)});
  list = co_await detach(context, workspace, std::move(list));
  co_return list;
}

// Each worker encodes and writes a batch if one is ready, and otherwise takes in a chunk. They take
// turns only to cut chunks and to place batches, which are both quick.
class FileSink {
 public:
  FileSink(Context& context, const FileSinkRequest& request, Channel& input, Channel& output)
      : context_(context),
        request_(request),
        input_(input),
        output_(output),
        format_(format_for(request)),
        changed_(context.runtime()),
        batcher_(context, request),
        files_(context, request, *format_) {}

  Task<> run() {
    if (!request_.is_folder) {
      // An earlier attempt at the query may have written to it.
      Job clear = [this](Staging&) { writing::OutputFile(context_, request_, 0).clear(); };
      co_await context_.run_job(std::move(clear));
    }
    const std::function<Task<>()> worker = [this] { return work(); };
    co_await run_workers(context_, writing::tuning::workers, worker);
    batcher_.end();
    co_await work();
    co_await context_.run_jobs(files_.end());
  }

 private:
  // Whoever a worker waits for is another worker, so one that fails wakes the others.
  Task<> work() {
    try {
      Workspace workspace = context_.workspace();
      for (;;) {
        co_await write_ready_batches(workspace);
        std::optional<Message> message = co_await input_.receive();
        if (!message) break;
        co_await take_in(workspace, std::move(*message));
      }
    } catch (...) {
      context_.fail(std::current_exception());
      const std::lock_guard lock(mutex_);
      changed_.notify_all();
    }
    context_.throw_if_failed();
  }

  Task<> wait_for_turn(const u64& turns_taken, u64 turn) {
    std::unique_lock lock(mutex_);
    while (turns_taken != turn && !context_.failed()) co_await changed_.wait(lock);
    context_.throw_if_failed();
  }

  Task<> take_in(Workspace& workspace, Message message) {
    std::vector<Column>& columns = message.chunk.columns;
    Chunk keys{message.chunk.rows};
    std::vector<u32> starts;
    if (request_.key_count > 0) {
      starts = co_await marked_rows(context_, workspace, columns.back());
      columns.pop_back();
      keys.columns.assign(columns.end() - request_.key_count, columns.end());
      columns.resize(columns.size() - request_.key_count);
    }
    WeighedRows rows =
        co_await weigh(context_, workspace, std::move(message.chunk), request_.leaves.size());
    rows.file_starts = std::move(starts);
    co_await wait_for_turn(chunks_cut_, message.sequence);
    NewFiles files;
    {
      const std::lock_guard lock(mutex_);
      files = batcher_.add(rows);
      ++chunks_cut_;
      changed_.notify_all();
    }
    rows = {};
    Chunk list = co_await list_files(context_, workspace, std::move(keys), std::move(files));
    co_await output_.send(message.sequence, std::move(list));
  }

  [[nodiscard]] bool must_wait_for_room() const {
    return !batcher_.ready.empty() && batches_in_flight_ > 0 &&
           weight_in_flight_ + batcher_.ready.front().weight >
               writing::tuning::workers * batcher_.batch_weight();
  }

  Task<> write_ready_batches(Workspace& workspace) {
    std::unique_lock lock(mutex_);
    for (;;) {
      while (must_wait_for_room() && !context_.failed()) co_await changed_.wait(lock);
      context_.throw_if_failed();
      if (batcher_.ready.empty()) break;
      SinkBatch batch = std::move(batcher_.ready.front());
      batcher_.ready.pop_front();
      const u64 number = batches_taken_++;
      ++batches_in_flight_;
      weight_in_flight_ += batch.weight;
      lock.unlock();
      co_await write(workspace, batch, number);
      lock.lock();
      --batches_in_flight_;
      weight_in_flight_ -= batch.weight;
      changed_.notify_all();
    }
  }

  Task<> write(Workspace& workspace, SinkBatch& batch, u64 number) {
    std::vector<i64> group_rows;
    group_rows.reserve(batch.groups.size());
    for (const writing::GroupPlace& group : batch.groups) group_rows.push_back(group.rows);
    Chunk chunk = co_await batch.rows.take_all(workspace);
    const writing::EncodedBatch encoded =
        co_await format_->encode(context_, workspace, std::move(chunk), std::move(group_rows));
    co_await wait_for_turn(batches_placed_, number);
    std::vector<Job> jobs = files_.place(encoded, batch.groups);
    {
      const std::lock_guard lock(mutex_);
      ++batches_placed_;
      changed_.notify_all();
    }
    co_await context_.run_jobs(std::move(jobs));
  }

  Context& context_;
  const FileSinkRequest& request_;
  Channel& input_;
  Channel& output_;
  std::unique_ptr<writing::FileFormat> format_;

  std::mutex mutex_;
  Signal changed_;
  SinkBatcher batcher_;
  writing::FileSeries files_;  // For whoever has the turn to place.
  u64 chunks_cut_ = 0;
  u64 batches_taken_ = 0;
  u64 batches_placed_ = 0;
  int batches_in_flight_ = 0;
  double weight_in_flight_ = 0;
};

}  // namespace

std::vector<DataType> file_list_types(const FileSinkRequest& request, std::vector<DataType> input) {
  expect(request.key_count >= 0 && request.key_count < std::ssize(input),
         "a sink's keys are input columns");
  input.erase(input.begin(), input.end() - request.key_count - 1);
  input.back() = {TypeId::uint64};
  return input;
}

Task<> sink_to_files(Context& context, const FileSinkRequest& request, Channel& input,
                     Channel& output) {
  FileSink sink(context, request, input, output);
  co_await sink.run();
}

}  // namespace headrace
