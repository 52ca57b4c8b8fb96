// A condition variable for coroutines.
#pragma once

#include <coroutine>
#include <mutex>
#include <vector>

#include "headrace/flow/runtime.hpp"

namespace headrace {

// Every call is made with the same mutex locked.
class Signal {
 public:
  explicit Signal(Runtime& runtime) : runtime_(runtime) {}

  struct Wait {
    Signal& signal;
    std::unique_lock<std::mutex>& lock;
    std::mutex* mutex = nullptr;

    [[nodiscard]] bool await_ready() const { return false; }
    void await_suspend(std::coroutine_handle<> coroutine) {
      signal.sleepers_.emplace_back(coroutine);
      // The coroutine, and `lock` in it, may belong to another thread as soon as this unlocks.
      mutex = lock.release();
      mutex->unlock();
    }
    void await_resume() { lock = std::unique_lock(*mutex); }
  };

  Wait wait(std::unique_lock<std::mutex>& lock) { return {*this, lock}; }

  void notify_all() {
    for (Sleeper& sleeper : sleepers_) runtime_.resume(std::move(sleeper));
    sleepers_.clear();
  }

 private:
  Runtime& runtime_;
  std::vector<Sleeper> sleepers_;
};

}  // namespace headrace
