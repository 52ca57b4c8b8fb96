// The link and the device memory that a query's file scans share. A batch waits for
// all of its share before it takes any, so scans neither lock each other out halfway through a
// batch nor starve the operators that they feed.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>

#include "headrace/flow/context.hpp"
#include "headrace/flow/signal.hpp"
#include "headrace/io/read_queue.hpp"

namespace headrace {

class ScanQuota {
 public:
  explicit ScanQuota(Context& context);

  [[nodiscard]] ReadQueue& reads() const { return *reads_; }

  // First come, first served; the share lasts as long as the result. A batch that is larger than
  // the whole quota runs alone. Do not wait for another actor while holding a share.
  Task<std::shared_ptr<void>> take(std::size_t bytes);

  // A share for bytes that are read before they are needed, or null if memory is not idle.
  std::shared_ptr<void> try_take_early(std::size_t bytes);

 private:
  const MemoryAccount& memory_;
  bool can_spill_;
  std::shared_ptr<ReadQueue> reads_;
  std::atomic<std::size_t> early_bytes_ = 0;
  std::size_t limit_;
  std::mutex mutex_;
  std::size_t taken_ = 0;
  u64 next_ticket_ = 0;
  u64 served_ticket_ = 0;
  Signal changed_;
};

}  // namespace headrace
