// Hands work to a group of threads. Waking a thread takes longer than a small step of a query, so
// one idle thread stays awake for a moment, and takes the next item without being woken.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

namespace headrace {

// Gives way to other threads until `is_ready`, but for no longer than `patience`.
template <class Test>
bool stay_awake_until(const Test& is_ready, std::chrono::nanoseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!is_ready()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

template <class T>
class JobQueue {
 public:
  explicit JobQueue(std::chrono::nanoseconds patience) : patience_(patience) {}

  void push(T item) {
    std::unique_lock lock(mutex_);
    items_.push_back(std::move(item));
    size_ = items_.size();
    const bool needs_a_sleeper = items_.size() > (one_is_awake_ ? 1 : 0);
    lock.unlock();
    if (needs_a_sleeper) filled_.notify_one();
  }

  T pop() {
    std::unique_lock lock(mutex_);
    if (items_.empty() && !one_is_awake_) {
      one_is_awake_ = true;
      lock.unlock();
      // Locking without blocking, since the pusher may not have let go yet.
      if (!stay_awake_until([&] { return size_ > 0 && lock.try_lock(); }, patience_)) lock.lock();
      one_is_awake_ = false;
    }
    filled_.wait(lock, [this] { return !items_.empty(); });
    return take();
  }

  std::optional<T> pop_within(std::chrono::nanoseconds timeout) {
    const bool waits = timeout.count() > 0;
    if (!waits && size_ == 0) return std::nullopt;
    std::unique_lock lock(mutex_);
    if (waits) filled_.wait_for(lock, timeout, [this] { return !items_.empty(); });
    if (items_.empty()) return std::nullopt;
    return take();
  }

 private:
  T take() {
    T item = std::move(items_.front());
    items_.pop_front();
    size_ = items_.size();
    return item;
  }

  std::chrono::nanoseconds patience_;
  std::atomic<std::size_t> size_ = 0;
  std::mutex mutex_;
  std::condition_variable filled_;
  std::deque<T> items_;
  bool one_is_awake_ = false;
};

}  // namespace headrace
