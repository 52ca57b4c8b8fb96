// Adaptors that watch allocations and change nothing. Sizes are as they were asked for.
#pragma once

#include <cstddef>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "headrace/memory/adaptor.hpp"

namespace headrace {

class StatisticsResourceAdaptor final : public ResourceAdaptor {
 public:
  // `current` is negative if more was freed than allocated since a push.
  struct Counter {
    i64 current = 0;
    i64 peak = 0;
    i64 total = 0;
  };
  struct Counters {
    Counter bytes;
    Counter allocations;
  };

  using ResourceAdaptor::ResourceAdaptor;

  [[nodiscard]] Counters counters() const;
  // A push starts counters from zero, and a pop adds them to those before. Both return the counters
  // as they were.
  Counters push_counters();
  Counters pop_counters();

 private:
  void* do_allocate(Stream& stream, std::size_t bytes) override;
  void do_deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept override;
  void add(const Counters& change);

  mutable std::mutex mutex_;
  std::vector<Counters> stack_{1};
};

// Remembers each allocation until it is freed.
class TrackingResourceAdaptor final : public ResourceAdaptor {
 public:
  explicit TrackingResourceAdaptor(std::shared_ptr<MemoryResource> upstream,
                                   bool capture_stacks = false);

  [[nodiscard]] std::size_t allocated_bytes() const;
  // A line for each, followed by the native call stack if those are captured.
  [[nodiscard]] std::string outstanding_allocations() const;

 private:
  struct Allocation {
    std::size_t bytes;
    std::vector<void*> stack;
  };

  void* do_allocate(Stream& stream, std::size_t bytes) override;
  void do_deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept override;

  bool capture_stacks_;
  mutable std::mutex mutex_;
  std::map<void*, Allocation> allocations_;
  std::size_t allocated_bytes_ = 0;
};

// Writes each call to a CSV file, with the columns Thread, Time, Action, Pointer, Size and Stream.
class LoggingResourceAdaptor final : public ResourceAdaptor {
 public:
  LoggingResourceAdaptor(std::shared_ptr<MemoryResource> upstream, std::string path);

  // Throws an io Error if any line could not be written.
  void flush();

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void* do_allocate(Stream& stream, std::size_t bytes) override;
  void do_deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept override;
  void log(const char* action, const void* pointer, std::size_t bytes, const Stream& stream);

  std::string path_;
  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace headrace
