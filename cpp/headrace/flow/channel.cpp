#include "headrace/flow/channel.hpp"

#include <utility>

#include "headrace/flow/prefetch.hpp"

namespace headrace {

Channel::Channel(Context& context, std::size_t capacity, bool ordered)
    : context_(context), capacity_(capacity), ordered_(ordered), changed_(context.runtime()) {
  context.on_failure([this] { abandon(); });
}

// The chunk that is due next always has room, so later ones cannot lock it out.
bool Channel::has_room_for(u64 sequence) const {
  return (ordered_ ? sequence : arrivals_) < next_position_ + capacity_;
}

Task<bool> Channel::send(u64 sequence, Chunk chunk) {
  if (chunk.rows == 0) chunk = {};
  return send(sequence, Spillable(context_, std::move(chunk), Spillable::Need::soon));
}

Task<bool> Channel::send(u64 sequence, Spillable chunk) {
  std::unique_lock lock(mutex_);
  while (!abandoned_ && !context_.failed() && !has_room_for(sequence)) {
    co_await changed_.wait(lock);
  }
  context_.throw_if_failed();
  if (abandoned_) co_return false;
  rows_sent_ += chunk.rows();
  waiting_chunks_.emplace(ordered_ ? sequence : arrivals_, std::move(chunk));
  ++arrivals_;
  changed_.notify_all();
  co_return true;
}

std::optional<Spillable> Channel::take_next() {
  while (auto next = waiting_chunks_.extract(next_position_)) {
    ++next_position_;
    changed_.notify_all();
    if (next.mapped().rows() > 0) return std::move(next.mapped());
  }
  return std::nullopt;
}

Task<std::optional<Message>> Channel::receive() {
  std::unique_lock lock(mutex_);
  std::optional<Spillable> next;
  for (;;) {
    context_.throw_if_failed();
    next = take_next();
    if (next) break;
    if (abandoned_) co_return std::nullopt;
    if (closed_) {
      expect(waiting_chunks_.empty(), "a channel's sequence numbers have no gaps");
      co_return std::nullopt;
    }
    co_await changed_.wait(lock);
  }
  const u64 sequence = deliveries_++;
  if (!waiting_chunks_.empty()) waiting_chunks_.begin()->second.prefetch();
  lock.unlock();

  std::optional<Chunk> chunk = next->take_if_ready();
  if (!chunk) {
    Workspace workspace = context_.workspace();
    chunk = co_await next->take(workspace);
  }
  if (uses_managed_memory(context_)) {
    Workspace workspace = context_.workspace();
    prefetch_managed(context_, workspace, *chunk);
    co_await context_.finish(workspace);
  }
  co_return Message{sequence, std::move(*chunk)};
}

void Channel::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

void Channel::abandon() {
  std::map<u64, Spillable> dropped;
  const std::lock_guard lock(mutex_);
  abandoned_ = true;
  dropped.swap(waiting_chunks_);
  changed_.notify_all();
}

}  // namespace headrace
