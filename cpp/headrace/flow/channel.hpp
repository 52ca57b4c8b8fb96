// A bounded queue of chunks between two actors. A chunk in a channel is complete: no stream is
// still writing it, so any stream may read it. It may spill while it waits, or waits for room.
//
// Senders number their chunks 0, 1, 2, ... with no gaps, so they send empty chunks too (which need
// no columns). An ordered channel delivers in that order, and an unordered one as chunks arrive.
// Receivers never see an empty chunk, and get sequence numbers that again have no gaps.
#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>
#include <optional>

#include "headrace/column/column.hpp"
#include "headrace/flow/context.hpp"
#include "headrace/flow/signal.hpp"
#include "headrace/flow/spillable.hpp"
#include "headrace/flow/task.hpp"

namespace headrace {

struct Message {
  u64 sequence = 0;
  Chunk chunk;
};

// Any number of coroutines may send and receive. A channel must outlive its query's actors.
class Channel {
 public:
  Channel(Context& context, std::size_t capacity, bool ordered);

  // Waits for room. False means that the receiver wants no more.
  Task<bool> send(u64 sequence, Chunk chunk);
  Task<bool> send(u64 sequence, Spillable chunk);
  // Waits for a chunk. Nothing means that the channel is closed and drained, or abandoned.
  Task<std::optional<Message>> receive();

  // The sending side has sent everything.
  void close();
  // The receiving side wants no more; waiting chunks are dropped.
  void abandon();

  [[nodiscard]] bool abandoned() const { return abandoned_; }
  [[nodiscard]] i64 rows_sent() const { return rows_sent_; }

 private:
  [[nodiscard]] bool has_room_for(u64 sequence) const;
  std::optional<Spillable> take_next();

  Context& context_;
  std::size_t capacity_;
  bool ordered_;
  std::atomic<bool> abandoned_ = false;
  std::atomic<i64> rows_sent_ = 0;

  std::mutex mutex_;
  bool closed_ = false;
  u64 arrivals_ = 0;
  u64 next_position_ = 0;
  u64 deliveries_ = 0;
  std::map<u64, Spillable> waiting_chunks_;
  Signal changed_;
};

}  // namespace headrace
