#include "headrace/operators/slice.hpp"

#include <algorithm>
#include <deque>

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
    const std::optional<Message> message = co_await input.receive();
    if (!message) break;
    Chunk part = overlap(message->chunk, offset, range.length);
    offset -= message->chunk.rows;
    const bool wanted = co_await output.send(message->sequence, std::move(part));
    if (!wanted) break;
  }
}

// Holds only the chunks that the last rows so far are in.
Task<> slice_from_end(RowSlice range, Channel& input, Channel& output) {
  std::deque<Chunk> tail;
  i128 offset = range.offset;
  while (!output.abandoned()) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    offset += message->chunk.rows;
    tail.push_back(std::move(message->chunk));
    for (; offset >= tail.front().rows; tail.pop_front()) offset -= tail.front().rows;
  }
  for (u64 sequence = 0; !tail.empty(); ++sequence) {
    Chunk part = overlap(tail.front(), offset, range.length);
    offset -= tail.front().rows;
    tail.pop_front();
    co_await output.send(sequence, std::move(part));
  }
}

}  // namespace

Task<> slice(RowSlice range, Channel& input, Channel& output) {
  return range.offset >= 0 ? slice_from_start(range, input, output)
                           : slice_from_end(range, input, output);
}

}  // namespace headrace
