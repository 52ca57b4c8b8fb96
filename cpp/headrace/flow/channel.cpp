#include "headrace/flow/channel.hpp"

#include <utility>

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
  std::unique_lock lock(mutex_);
  while (!abandoned_ && !context_.failed() && !has_room_for(sequence)) {
    co_await changed_.wait(lock);
  }
  context_.throw_if_failed();
  if (abandoned_) co_return false;
  rows_sent_ += chunk.rows;
  waiting_chunks_.emplace(ordered_ ? sequence : arrivals_, std::move(chunk));
  ++arrivals_;
  changed_.notify_all();
  co_return true;
}

std::optional<Message> Channel::take_next() {
  while (auto next = waiting_chunks_.extract(next_position_)) {
    ++next_position_;
    changed_.notify_all();
    if (next.mapped().rows > 0) return Message{deliveries_++, std::move(next.mapped())};
  }
  return std::nullopt;
}

Task<std::optional<Message>> Channel::receive() {
  std::unique_lock lock(mutex_);
  for (;;) {
    context_.throw_if_failed();
    std::optional<Message> message = take_next();
    if (message || abandoned_) co_return message;
    if (closed_) {
      expect(waiting_chunks_.empty(), "a channel's sequence numbers have no gaps");
      co_return message;
    }
    co_await changed_.wait(lock);
  }
}

void Channel::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

void Channel::abandon() {
  std::map<u64, Chunk> dropped;
  const std::lock_guard lock(mutex_);
  abandoned_ = true;
  dropped.swap(waiting_chunks_);
  changed_.notify_all();
}

}  // namespace headrace
