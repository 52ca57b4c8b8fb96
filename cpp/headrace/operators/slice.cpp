#include "headrace/operators/slice.hpp"

#include <algorithm>
#include <deque>

#include "headrace/flow/spillable.hpp"

namespace headrace {
namespace {

// The part of a chunk that a range covers, given the range's start relative to the chunk.
Chunk overlap(const Chunk& chunk, i128 offset, i64 length) {
  const auto begin = static_cast<i64>(std::clamp<i128>(offset, 0, chunk.rows));
  const auto end = static_cast<i64>(std::clamp<i128>(offset + length, begin, chunk.rows));
  return chunk.slice(begin, end - begin);
}

Task<> slice_from_start(RowSlice range, Channel& input, Channel& output) {
  for (i128 offset = range.offset; range.length > 0 && offset + range.length > 0;) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    Chunk part = overlap(message->chunk, offset, range.length);
    offset -= message->chunk.rows;
    message->chunk = {};
    const bool wanted = co_await output.send(message->sequence, std::move(part));
    if (!wanted) break;
  }
}

// Holds only the chunks that the last rows so far are in.
Task<> slice_from_end(Context& context, RowSlice range, Channel& input, Channel& output) {
  std::deque<Spillable> tail;
  i128 offset = range.offset;
  while (!output.abandoned()) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    offset += message->chunk.rows;
    tail.emplace_back(context, std::move(message->chunk));
    for (; offset >= tail.front().rows(); tail.pop_front()) offset -= tail.front().rows();
  }
  Workspace workspace = context.workspace();
  for (u64 sequence = 0; !tail.empty() && offset + range.length > 0; ++sequence) {
    if (tail.size() > 1) tail[1].prefetch();
    Chunk chunk = co_await tail.front().take(workspace);
    tail.pop_front();
    const i64 rows = chunk.rows;
    chunk = overlap(chunk, offset, range.length);
    offset -= rows;
    const bool wanted = co_await output.send(sequence, std::move(chunk));
    if (!wanted) break;
  }
}

}  // namespace

Task<> slice(Context& context, RowSlice range, Channel& input, Channel& output) {
  return range.offset >= 0 ? slice_from_start(range, input, output)
                           : slice_from_end(context, range, input, output);
}

}  // namespace headrace
