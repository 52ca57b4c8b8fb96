#include "headrace/flow/runtime.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "headrace/device/per_device.hpp"

namespace headrace {
namespace {

// Sixteen readers fill a PCIe 5 link; more only fight for it.
constexpr int most_workers = 16;
constexpr int scheduler_threads = 4;
constexpr auto poll_interval = std::chrono::microseconds(20);

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::thread::hardware_concurrency());
}

void start_thread(const char* name, std::function<void()> body) {
  std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    body();
  }).detach();
}

}  // namespace

template <class T>
void Runtime::Queue<T>::push(T item) {
  {
    const std::lock_guard lock(mutex);
    items.push_back(std::move(item));
  }
  filled.notify_one();
}

template <class T>
T Runtime::Queue<T>::pop() {
  std::unique_lock lock(mutex);
  filled.wait(lock, [this] { return !items.empty(); });
  T item = std::move(items.front());
  items.pop_front();
  return item;
}

Runtime& Runtime::of(Device& device) { return per_device<Runtime>(device); }

Runtime::Runtime(Device& device) : worker_count_(std::clamp(usable_cores(), 2, most_workers)) {
  auto* rings = static_cast<u8*>(device.allocate_pinned(worker_count_ * Staging::ring_bytes));
  for (int i = 0; i < worker_count_; ++i) {
    stagings_.emplace_back(device, rings + (i * Staging::ring_bytes));
  }
  for (Staging& staging : stagings_) {
    start_thread("headrace-worker", [this, &staging] { work_forever(staging); });
  }
  for (int i = 0; i < scheduler_threads; ++i) {
    start_thread("headrace-actor", [this] { schedule_forever(); });
  }
  start_thread("headrace-watch", [this] { watch_forever(); });
}

void Runtime::resume(std::coroutine_handle<> coroutine) {
  ++activity_;
  runnable_.push(coroutine);
}

void Runtime::run_on_worker(std::function<void(Staging&)> job) {
  ++activity_;
  jobs_.push(std::move(job));
}

void Runtime::watch(Marker marker, std::function<void(std::exception_ptr)> done) {
  ++activity_;
  watches_.push({std::move(marker), std::move(done)});
}

u64 Runtime::add_stall_handler(std::function<bool()> handler) {
  const std::lock_guard lock(stall_mutex_);
  stall_handlers_.emplace(next_stall_ticket_, std::move(handler));
  return next_stall_ticket_++;
}

void Runtime::remove_stall_handler(u64 ticket) {
  const std::lock_guard lock(stall_mutex_);
  stall_handlers_.erase(ticket);
}

void Runtime::end_activity() {
  if (--activity_ != 0) return;
  const std::lock_guard lock(stall_mutex_);
  for (const auto& [ticket, handler] : stall_handlers_) {
    if (activity_ != 0 || handler()) return;
  }
}

void Runtime::schedule_forever() {
  for (;;) {
    runnable_.pop().resume();
    end_activity();
  }
}

void Runtime::work_forever(Staging& staging) {
  for (;;) {
    jobs_.pop()(staging);
    end_activity();
  }
}

// Polling, because a CUDA host callback holds up its stream and never runs after a device error.
void Runtime::watch_forever() {
  prctl(PR_SET_TIMERSLACK, 1000);
  std::vector<Watch> watched;
  for (;;) {
    {
      std::unique_lock lock(watches_.mutex);
      const auto has_news = [this] { return !watches_.items.empty(); };
      if (watched.empty()) {
        watches_.filled.wait(lock, has_news);
      } else {
        watches_.filled.wait_for(lock, poll_interval, has_news);
      }
      std::ranges::move(watches_.items, std::back_inserter(watched));
      watches_.items.clear();
    }
    std::erase_if(watched, [this](Watch& watch) { return settle(watch); });
  }
}

bool Runtime::settle(Watch& watch) {
  std::exception_ptr error;
  try {
    if (!watch.marker.done()) return false;
  } catch (...) {
    error = std::current_exception();
  }
  std::exchange(watch.done, nullptr)(std::move(error));
  end_activity();
  return true;
}

}  // namespace headrace
