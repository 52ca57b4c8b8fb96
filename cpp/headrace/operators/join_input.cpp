#include "headrace/operators/join_input.hpp"

#include <utility>

#include "headrace/operators/steps.hpp"

namespace headrace {

void JoinInput::add(Chunk chunk) {
  rows_ += chunk.rows;
  // Indexing a row costs about as much as these bytes.
  bytes_ += chunk.device_bytes() + (chunk.rows * 2 * sizeof(u64));
  collected_.push_back(std::move(chunk));
}

Task<> JoinInput::collect_one(Context& context, Workspace& workspace) {
  std::optional<Message> message = co_await source_.channel->receive();
  if (!message) {
    source_.channel = nullptr;
    co_return;
  }
  Chunk chunk = co_await detach(context, workspace, std::move(message->chunk));
  add(std::move(chunk));
}

Task<> JoinInput::collect_all(Context& context, Workspace& workspace) {
  while (!has_ended()) co_await collect_one(context, workspace);
}

Task<Chunk> JoinInput::merge(Context& context, Workspace& workspace, std::vector<int> columns,
                             bool consumes) {
  if (rows_ > max_chunk_rows) {
    fail(ErrorKind::unsupported, "a join would have to index more than ", max_chunk_rows, " rows");
  }
  std::vector<Chunk> parts(collected_.begin(), collected_.end());
  if (consumes) collected_.clear();
  Chunk all{rows_};
  for (const DataType& type : source_.types) all.columns.push_back({type});
  for (const int column : columns) {
    if (all.columns[column].size == rows_) continue;
    all.columns[column] = co_await merge_column(context, workspace, parts, column);
  }
  co_return all;
}

Task<std::optional<Chunk>> JoinInput::next() {
  std::optional<Chunk> chunk;
  {
    const std::lock_guard lock(mutex_);
    if (!collected_.empty()) {
      chunk = std::move(collected_.front());
      collected_.pop_front();
    }
  }
  if (chunk || has_ended()) co_return chunk;
  std::optional<Message> message = co_await source_.channel->receive();
  if (message) chunk = std::move(message->chunk);
  co_return chunk;
}

}  // namespace headrace
