#include "headrace/operators/sort.hpp"

#include <algorithm>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/sort.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

class Sorter {
 public:
  Sorter(Context& context, const std::vector<SortKey>& keys, i64 limit)
      : context_(context), workspace_(context.workspace()), keys_(keys), limit_(limit) {}

  Task<> add(Chunk chunk) {
    if (bounded_) chunk = co_await rows_before_bound(std::move(chunk));
    if (chunk.rows == 0) co_return;
    chunk = co_await detach(context_, workspace_, std::move(chunk));
    rows_ += chunk.rows;
    chunks_.push_back(std::move(chunk));
    if (rows_ > max_chunk_rows) {
      fail(ErrorKind::unsupported, "a sort of more than ", max_chunk_rows, " rows");
    }
    if (rows_ / 2 >= limit_) co_await drop_rows_past_limit();
  }

  Task<> send_to(Channel& output) {
    if (rows_ == 0 || output.abandoned()) co_return;
    const Buffer order = co_await merge_and_sort();
    const i64 step = rows_per_chunk(context_, row_bytes_of(chunks_.front().types()));
    const i64 end = std::min(rows_, limit_);
    for (i64 start = 0; start < end && !output.abandoned(); start += step) {
      Chunk part = co_await take(chunks_.front(), order, start, std::min(step, end - start));
      co_await output.send(start / step, std::move(part));
    }
  }

 private:
  Task<Chunk> take(const Chunk& chunk, const Buffer& rows, i64 start, i64 count) {
    co_await context_.reserve(workspace_, select_rows_reservation(chunk, count));
    Chunk part =
        select_rows(workspace_, chunk, rows.slice(start * sizeof(u32), count * sizeof(u32)));
    workspace_.release_reservation();
    co_await context_.finish(workspace_);
    co_return part;
  }

  // A later row that ties with the last of the best so far cannot displace it.
  Task<Chunk> rows_before_bound(Chunk chunk) {
    co_await context_.reserve(
        workspace_, reserved_size(chunk.rows) + selection_reservation(chunk.rows, chunk.rows));
    const Selection better = select_before(workspace_, chunk, chunks_.front(), keys_);
    const i64 count = co_await context_.read<i64>(workspace_, better.count);
    Chunk part = co_await take(chunk, better.indexes, 0, count);
    co_return part;
  }

  // Leaves one chunk.
  Task<Buffer> merge_and_sort() {
    Chunk all{rows_};
    for (std::size_t i = 0; i < chunks_.front().columns.size(); ++i) {
      Column column = co_await merge_column(context_, workspace_, chunks_, i);
      all.columns.push_back(std::move(column));
    }
    chunks_.assign(1, all);
    co_await context_.reserve(workspace_, sort_reservation(rows_));
    co_return sorted_rows(workspace_, all, keys_);
  }

  Task<> drop_rows_past_limit() {
    const Buffer order = co_await merge_and_sort();
    Chunk best = co_await take(chunks_.front(), order, 0, limit_);
    best = co_await detach(context_, workspace_, std::move(best));
    chunks_.assign(1, best);
    rows_ = limit_;
    bounded_ = true;
  }

  Context& context_;
  Workspace workspace_;
  const std::vector<SortKey>& keys_;
  i64 limit_;
  std::vector<Chunk> chunks_;
  i64 rows_ = 0;
  bool bounded_ = false;  // The first chunk is the best `limit_` rows of an earlier part, sorted.
};

}  // namespace

Task<> sort(Context& context, const std::vector<SortKey>& keys, std::optional<i64> limit,
            Channel& input, Channel& output) {
  if (limit == 0) co_return;
  Sorter sorter(context, keys, limit.value_or(max_chunk_rows));
  while (!output.abandoned()) {
    std::optional<Message> message = co_await input.receive();
    if (!message) {
      co_await sorter.send_to(output);
      break;
    }
    co_await sorter.add(std::move(message->chunk));
  }
}

}  // namespace headrace
