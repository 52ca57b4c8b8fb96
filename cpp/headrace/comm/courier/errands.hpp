// Work that other threads hand to the courier's.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <utility>

namespace headrace::comm {

class Errands {
 public:
  using Errand = std::function<void()>;

  void post(Errand errand) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(errand));
    posted_.notify_one();
  }

  // Runs the oldest, and says whether there was one.
  bool run_one_within(std::chrono::nanoseconds timeout) {
    std::unique_lock lock(mutex_);
    if (timeout.count() > 0) posted_.wait_for(lock, timeout, [this] { return !waiting_.empty(); });
    if (waiting_.empty()) return false;
    const Errand errand = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    errand();
    return true;
  }

  [[nodiscard]] bool empty() const {
    const std::lock_guard lock(mutex_);
    return waiting_.empty();
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Errand> waiting_;
};

}  // namespace headrace::comm
