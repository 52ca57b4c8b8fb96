#include "headrace/operators/join_input.hpp"

#include <utility>

#include "headrace/compute/row_numbers.hpp"
#include "headrace/operators/steps.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {

Task<std::optional<Chunk>> JoinInput::receive(Workspace& workspace) {
  if (has_ended()) co_return std::nullopt;
  std::optional<Message> message = co_await channel_->receive();
  if (!message) co_return std::nullopt;
  if (next_number_) co_await add_numbers(workspace, message->chunk);
  co_return std::move(message->chunk);
}

Task<> JoinInput::add_numbers(Workspace& workspace, Chunk& chunk) {
  co_await context_.reserve(workspace, reserved_size(chunk.rows * sizeof(u64)));
  chunk.columns.push_back(row_numbers(workspace, *next_number_, chunk.rows));
  *next_number_ += chunk.rows;
  co_await context_.finish(workspace);
}

// Detaching copies the rows and waits for that, which a cached or short-lived chunk does not repay.
bool JoinInput::must_detach(const Chunk& chunk) const {
  const MemoryAccount& memory = context_.memory();
  const std::size_t plenty = memory.budget->limit() / tuning::undetached_divisor;
  return partitions_ || memory.allocated_bytes > plenty ||
         stored_.bytes() + flat_bytes(chunk) > plenty ||
         string_bytes(chunk) > chunk.rows * tuning::undetached_heap_bytes;
}

Task<> JoinInput::collect_one(Workspace& workspace) {
  std::optional<Chunk> chunk = co_await receive(workspace);
  if (!chunk) {
    channel_ = nullptr;
    co_return;
  }
  if (must_detach(*chunk)) chunk = co_await detach(context_, workspace, std::move(*chunk));
  rows_ += chunk->rows;
  // Indexing a row costs about as much as these bytes.
  weight_ += flat_bytes(*chunk) + (chunk->rows * 2 * sizeof(u64));
  if (partitions_) {
    co_await partitions_->add(workspace, std::move(*chunk));
  } else {
    stored_.add(std::move(*chunk));
  }
}

Task<> JoinInput::collect_all(Workspace& workspace) {
  while (!has_ended()) co_await collect_one(workspace);
}

void JoinInput::start_partitions(const std::vector<int>& keys, int count, int level) {
  if (!partitions_) partitions_.emplace(context_, keys, count, level);
}

void JoinInput::end_partitions() {
  if (partitions_) stored_.append(partitions_->take_all());
  partitions_.reset();
}

Task<> JoinInput::number_rows(Workspace& workspace, u64 first) {
  next_number_ = first;
  RowStore plain = std::exchange(stored_, RowStore(context_));
  while (!plain.empty()) {
    std::optional<Chunk> chunk = co_await plain.take(workspace);
    co_await add_numbers(workspace, *chunk);
    stored_.add(std::move(*chunk));
  }
}

Task<std::optional<Chunk>> JoinInput::next(Workspace& workspace) {
  std::optional<Chunk> chunk = co_await stored_.take(workspace);
  if (!chunk) chunk = co_await receive(workspace);
  co_return chunk;
}

}  // namespace headrace
