// Adaptors that decide whether an allocation fails.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include "headrace/memory/adaptor.hpp"

namespace headrace {

// Refuses to have more than a limit allocated. Sizes count as rounded up to the alignment.
class LimitingResourceAdaptor final : public ResourceAdaptor {
 public:
  LimitingResourceAdaptor(std::shared_ptr<MemoryResource> upstream, std::size_t allocation_limit)
      : ResourceAdaptor(std::move(upstream)), limit_(allocation_limit) {}

  [[nodiscard]] std::size_t allocation_limit() const { return limit_; }
  [[nodiscard]] std::size_t allocated_bytes() const { return allocated_; }

 private:
  void* do_allocate(Stream& stream, std::size_t bytes) override;
  void do_deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept override;

  std::size_t limit_;
  std::atomic<std::size_t> allocated_ = 0;
};

// When upstream is out of memory, asks a callback whether to try again.
class FailureCallbackResourceAdaptor final : public ResourceAdaptor {
 public:
  // So that a callback which frees nothing cannot hang its thread.
  static constexpr int most_retries = 1000;

  // Gets the size, on whichever thread is allocating. It may free memory.
  using Callback = std::function<bool(std::size_t bytes)>;

  FailureCallbackResourceAdaptor(std::shared_ptr<MemoryResource> upstream, Callback callback)
      : ResourceAdaptor(std::move(upstream)), callback_(std::move(callback)) {}

 private:
  void* do_allocate(Stream& stream, std::size_t bytes) override;

  Callback callback_;
};

}  // namespace headrace
