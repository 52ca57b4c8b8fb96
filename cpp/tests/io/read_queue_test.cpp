#include "headrace/io/read_queue.hpp"

#include <gtest/gtest.h>

#include <latch>
#include <string>

#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

using Urgency = ReadQueue::Urgency;

struct Log {
  std::string jobs;
  std::latch batches_left{5};
};

// Runs on the caller's thread until it first waits, which `Context::spawn` does not promise.
struct Eager {
  struct promise_type {
    static Eager get_return_object() { return {}; }
    static std::suspend_never initial_suspend() noexcept { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { std::terminate(); }
  };
};

// Each of its two jobs logs the name.
Eager read(ReadQueue& queue, char name, Urgency urgency, u64 rank, Log& log) {
  {
    ReadQueue::Place place(queue, 1, rank, [urgency] { return urgency; });
    std::vector<Job> jobs(2, [&log, name](Staging&) { log.jobs += name; });
    const bool is_whole = co_await place.run(std::move(jobs));
    EXPECT_EQ(is_whole, urgency != Urgency::unwanted);
  }
  log.batches_left.count_down();
}

TEST(ReadQueue, ServesTheMostUrgentBatchFirst) {
  Context context(device(), std::make_shared<CudaMemoryResource>(), std::make_shared<Budget>(1),
                  {});
  const auto queue = std::make_shared<ReadQueue>(context);
  // All workers wait until the batches are queued, and all but one until they are read.
  const auto log = std::make_shared<Log>();
  const auto queued = std::make_shared<std::latch>(1);
  context.runtime().run_on_worker([queued](Staging&) { queued->wait(); });
  for (int i = 1; i < context.runtime().worker_count(); ++i) {
    context.runtime().run_on_worker([log](Staging&) { log->batches_left.wait(); });
  }
  const auto start = [&](char name, Urgency urgency, u64 rank) {
    read(*queue, name, urgency, rank, *log);
  };
  start('d', Urgency::early, 0);
  start('b', Urgency::needed, 2);
  start('c', Urgency::needed, 2);
  start('x', Urgency::unwanted, 0);
  start('a', Urgency::needed, 1);
  queued->count_down();
  log->batches_left.wait();
  EXPECT_EQ(log->jobs, "aabbccdd");
}

}  // namespace
}  // namespace headrace::test
