#include "headrace/comm/courier/mailbox.hpp"

namespace headrace::comm {

void Completion::set(bool has_moved, std::exception_ptr error) {
  const std::lock_guard lock(mutex_);
  has_moved_ = has_moved;
  error_ = std::move(error);
  ended_.notify_all();
}

Task<bool> Completion::wait() {
  std::unique_lock lock(mutex_);
  while (!has_moved_) co_await ended_.wait(lock);
  if (error_) std::rethrow_exception(error_);
  co_return *has_moved_;
}

void Mailbox::deliver(CollectiveId id, Letter letter) {
  const std::lock_guard lock(mutex_);
  Tray& tray = trays_.try_emplace({letter.source, id}, runtime_).first->second;
  tray.letters.push_back(std::move(letter));
  tray.filled.notify_all();
}

void Mailbox::note_left(int peer) {
  {
    const std::lock_guard lock(mutex_);
    left_.insert(peer);
  }
  wake_all();
}

void Mailbox::wake_all() {
  const std::lock_guard lock(mutex_);
  for (auto& [key, tray] : trays_) tray.filled.notify_all();
  someone_left_.notify_all();
}

Task<std::optional<Letter>> Mailbox::receive(Context& context, int source, CollectiveId id) {
  const Key key{source, id};
  std::unique_lock lock(mutex_);
  for (;;) {
    context.throw_if_failed();
    Tray& tray = trays_.try_emplace(key, runtime_).first->second;
    if (!tray.letters.empty()) {
      Letter letter = std::move(tray.letters.front());
      tray.letters.pop_front();
      if (tray.letters.empty()) trays_.erase(key);
      co_return letter;
    }
    if (left_.contains(source)) co_return std::nullopt;
    co_await tray.filled.wait(lock);
  }
}

Task<> Mailbox::wait_until_left(Context& context, int peer) {
  std::unique_lock lock(mutex_);
  while (!context.failed() && !left_.contains(peer)) co_await someone_left_.wait(lock);
  context.throw_if_failed();
}

bool Mailbox::has_news(int source, CollectiveId id) const {
  const std::lock_guard lock(mutex_);
  const auto tray = trays_.find({source, id});
  return left_.contains(source) || (tray != trays_.end() && !tray->second.letters.empty());
}

}  // namespace headrace::comm
