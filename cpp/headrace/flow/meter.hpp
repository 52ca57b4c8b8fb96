// Where an operator's time goes. Each thread works for one meter at a time, and the runtime carries
// that meter along with every coroutine, job and wait for the device. So operators need no code of
// their own to be measured, and a `Span` names a part of their work.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "headrace/device/portable.hpp"

namespace headrace {

// Nanoseconds of CLOCK_MONOTONIC.
i64 monotonic_nanoseconds();

// The first spans of one query to end. Later ones are only counted.
class Timeline {
 public:
  struct Entry {
    const char* name;  // A literal.
    int owner;         // A meter's number.
    i64 start;
    i64 end;
  };

  explicit Timeline(std::size_t most_entries) : most_entries_(most_entries) {}

  void add(const Entry& entry) noexcept;
  [[nodiscard]] std::vector<Entry> entries() const;
  [[nodiscard]] u64 dropped() const;

 private:
  std::size_t most_entries_;
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  u64 dropped_ = 0;
};

class Meter {
 public:
  // Wall-clock time between `start` and `stop`, however many things the operator does at once.
  struct Times {
    double seconds = 0;
    double device_seconds = 0;   // It awaited kernels or copies.
    double waiting_seconds = 0;  // It had work neither on the device nor on any thread.
  };

  // `timeline` may be null.
  Meter(std::string name, int number, std::shared_ptr<Timeline> timeline);

  // Null on a thread that works for nobody.
  static const std::shared_ptr<Meter>& current();

  void start();
  void stop();
  [[nodiscard]] Times times() const;
  [[nodiscard]] const std::shared_ptr<Timeline>& timeline() const { return timeline_; }

  // Returns what `leave_device` takes.
  i64 enter_device();
  void leave_device(i64 entered);

  // While it lasts, this thread works for the meter, which may be null.
  class Scope {
   public:
    explicit Scope(std::shared_ptr<Meter> meter);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    std::shared_ptr<Meter> outer_;
    i64 start_ = 0;
  };

 private:
  friend class Span;
  // Accounts for the time up to now, changes one of the counts, and returns the time.
  i64 change(int& count, int step);
  void note(const char* name, i64 start, i64 end) const;

  std::string name_;
  int number_;
  std::shared_ptr<Timeline> timeline_;
  i64 started_ = 0;
  u64 range_ = 0;

  mutable std::mutex mutex_;
  int running_ = 0;
  int threads_ = 0;
  int device_waits_ = 0;
  i64 last_change_ = 0;
  Times times_;
};

// Shows this thread's work, until the end of the block, in the timeline and in NVTX. The block must
// not hold a `co_await`.
class Span {
 public:
  explicit Span(const char* literal_name);
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span();

 private:
  const char* name_;
  i64 start_;
};

}  // namespace headrace
