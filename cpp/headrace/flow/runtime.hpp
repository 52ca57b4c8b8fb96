// The threads that every query on a device shares. Scheduler threads resume coroutines, and block
// only to find memory. Worker threads run jobs that may block, and one watcher polls for finished
// device work.
//
// Everything that is queued, running or watched counts as activity. When there is none, nothing
// can change by itself any more: that, and no timeout, is how a wait for memory is found hopeless.
#pragma once

#include <atomic>
#include <coroutine>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "headrace/device/device.hpp"
#include "headrace/flow/meter.hpp"
#include "headrace/flow/staging.hpp"

namespace headrace {

// A suspended coroutine, and the meter that this thread worked for when it suspended.
struct Sleeper {
  Sleeper() = default;
  explicit Sleeper(std::coroutine_handle<> coroutine)
      : coroutine(coroutine), meter(Meter::current()) {}

  std::coroutine_handle<> coroutine;
  std::shared_ptr<Meter> meter;
};

class Runtime {
 public:
  // Lives until the process ends.
  static Runtime& of(Device& device);
  explicit Runtime(Device& device);
  ~Runtime();

  [[nodiscard]] int worker_count() const { return static_cast<int>(stagings_.size()); }
  [[nodiscard]] bool is_active() const { return activity_ != 0; }

  void resume(Sleeper sleeper);
  // `job` must not throw.
  void run_on_worker(std::function<void(Staging&)> job);
  // Calls `done`, with the device's error if there is one, once the marker has passed.
  void watch(Marker marker, std::function<void(std::exception_ptr)> done);

  // When activity ends, handlers are tried, newest first, until one says that it woke something.
  // Returns a ticket with which to remove the handler.
  u64 add_stall_handler(std::function<bool()> handler);
  void remove_stall_handler(u64 ticket);

  // Counts as activity while it lasts. Other threads hold one while they wake or free anything.
  class Activity {
   public:
    explicit Activity(Runtime& runtime) : runtime_(runtime) { ++runtime.activity_; }
    Activity(const Activity&) = delete;
    Activity& operator=(const Activity&) = delete;
    ~Activity() { runtime_.end_activity(); }

   private:
    Runtime& runtime_;
  };

 private:
  struct Queues;
  struct Watch;

  [[noreturn]] void schedule_forever();
  [[noreturn]] void work_forever(Staging& staging);
  [[noreturn]] void watch_forever();
  bool settle(Watch& watch);
  void end_activity();

  std::deque<Staging> stagings_;
  std::unique_ptr<Queues> queues_;

  std::atomic<i64> activity_ = 0;
  std::recursive_mutex stall_mutex_;
  u64 next_stall_ticket_ = 0;
  std::map<u64, std::function<bool()>, std::greater<>> stall_handlers_;
};

}  // namespace headrace
