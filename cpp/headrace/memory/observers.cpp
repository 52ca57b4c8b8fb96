#include "headrace/memory/observers.hpp"

#include <execinfo.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

#include "headrace/device/error.hpp"

namespace headrace {
namespace {

using Counters = StatisticsResourceAdaptor::Counters;

constexpr int most_frames = 32;

void accumulate(StatisticsResourceAdaptor::Counter& counter,
                const StatisticsResourceAdaptor::Counter& change) {
  counter.peak = std::max(counter.peak, counter.current + change.peak);
  counter.current += change.current;
  counter.total += change.total;
}

std::string describe_stack(const std::vector<void*>& stack) {
  if (stack.empty()) return {};
  const std::unique_ptr<char*, decltype(&std::free)> names(
      backtrace_symbols(stack.data(), static_cast<int>(stack.size())), &std::free);
  std::string text;
  for (std::size_t i = 0; names && i < stack.size(); ++i) {
    text += join_text("  ", names.get()[i], "\n");
  }
  return text;
}

}  // namespace

Counters StatisticsResourceAdaptor::counters() const {
  const std::lock_guard lock(mutex_);
  return stack_.back();
}

Counters StatisticsResourceAdaptor::push_counters() {
  const std::lock_guard lock(mutex_);
  const Counters before = stack_.back();
  stack_.emplace_back();
  return before;
}

Counters StatisticsResourceAdaptor::pop_counters() {
  const std::lock_guard lock(mutex_);
  if (stack_.size() == 1) fail(ErrorKind::invalid_operation, "no counters have been pushed");
  const Counters popped = stack_.back();
  stack_.pop_back();
  add(popped);
  return popped;
}

void* StatisticsResourceAdaptor::do_allocate(Stream& stream, std::size_t bytes) {
  void* pointer = upstream().allocate(stream, bytes);
  const auto size = static_cast<i64>(bytes);
  const std::lock_guard lock(mutex_);
  add({{size, size, size}, {1, 1, 1}});
  return pointer;
}

void StatisticsResourceAdaptor::do_deallocate(Stream& stream, void* pointer,
                                              std::size_t bytes) noexcept {
  {
    const std::lock_guard lock(mutex_);
    add({{-static_cast<i64>(bytes)}, {-1}});
  }
  upstream().deallocate(stream, pointer, bytes);
}

void StatisticsResourceAdaptor::add(const Counters& change) {
  accumulate(stack_.back().bytes, change.bytes);
  accumulate(stack_.back().allocations, change.allocations);
}

TrackingResourceAdaptor::TrackingResourceAdaptor(std::shared_ptr<MemoryResource> upstream,
                                                 bool capture_stacks)
    : ResourceAdaptor(std::move(upstream)), capture_stacks_(capture_stacks) {}

std::size_t TrackingResourceAdaptor::allocated_bytes() const {
  const std::lock_guard lock(mutex_);
  return allocated_bytes_;
}

std::string TrackingResourceAdaptor::outstanding_allocations() const {
  const std::lock_guard lock(mutex_);
  std::string text;
  for (const auto& [pointer, allocation] : allocations_) {
    text += join_text(pointer, ": ", allocation.bytes, " B\n", describe_stack(allocation.stack));
  }
  return text;
}

void* TrackingResourceAdaptor::do_allocate(Stream& stream, std::size_t bytes) {
  std::vector<void*> stack(capture_stacks_ ? most_frames : 0);
  if (capture_stacks_) stack.resize(backtrace(stack.data(), most_frames));
  void* pointer = upstream().allocate(stream, bytes);
  const std::lock_guard lock(mutex_);
  allocations_[pointer] = {bytes, std::move(stack)};
  allocated_bytes_ += bytes;
  return pointer;
}

// Forgotten first, since another thread may be given the address as soon as it is free.
void TrackingResourceAdaptor::do_deallocate(Stream& stream, void* pointer,
                                            std::size_t bytes) noexcept {
  {
    const std::lock_guard lock(mutex_);
    const auto entry = allocations_.extract(pointer);
    if (!entry.empty()) allocated_bytes_ -= entry.mapped().bytes;
  }
  upstream().deallocate(stream, pointer, bytes);
}

LoggingResourceAdaptor::LoggingResourceAdaptor(std::shared_ptr<MemoryResource> upstream,
                                               std::string path)
    : ResourceAdaptor(std::move(upstream)),
      path_(std::move(path)),
      file_(std::fopen(path_.c_str(), "we")) {
  if (!file_) {
    const char* reason = std::strerror(errno);
    fail(ErrorKind::io, "could not open the allocation log ", path_, ": ", reason);
  }
  std::fputs("Thread,Time,Action,Pointer,Size,Stream\n", file_.get());
}

void LoggingResourceAdaptor::flush() {
  if (std::fflush(file_.get()) != 0 || std::ferror(file_.get()) != 0) {
    fail(ErrorKind::io, "could not write all of the allocation log ", path_);
  }
}

void* LoggingResourceAdaptor::do_allocate(Stream& stream, std::size_t bytes) {
  try {
    void* pointer = upstream().allocate(stream, bytes);
    log("allocate", pointer, bytes, stream);
    return pointer;
  } catch (...) {
    log("allocate failure", nullptr, bytes, stream);
    throw;
  }
}

void LoggingResourceAdaptor::do_deallocate(Stream& stream, void* pointer,
                                           std::size_t bytes) noexcept {
  log("free", pointer, bytes, stream);
  upstream().deallocate(stream, pointer, bytes);
}

// One call a line, which the file's own lock keeps whole.
void LoggingResourceAdaptor::log(const char* action, const void* pointer, std::size_t bytes,
                                 const Stream& stream) {
  std::timespec now{};
  std::timespec_get(&now, TIME_UTC);
  std::tm clock{};
  gmtime_r(&now.tv_sec, &clock);
  std::fprintf(file_.get(), "%d,%02d:%02d:%02d.%06ld,%s,0x%" PRIxPTR ",%zu,%p\n", gettid(),
               clock.tm_hour, clock.tm_min, clock.tm_sec, now.tv_nsec / 1000, action,
               reinterpret_cast<std::uintptr_t>(pointer), bytes, static_cast<const void*>(&stream));
}

}  // namespace headrace
