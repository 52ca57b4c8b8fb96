// The device memory that a query's file scans share while they read and decode. A batch waits for
// all of its share before it takes any, so scans neither lock each other out halfway through a
// batch nor starve the operators that they feed.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "headrace/flow/context.hpp"
#include "headrace/flow/signal.hpp"

namespace headrace {

class ScanQuota {
 public:
  explicit ScanQuota(const Context& context);

  // First come, first served; the share lasts as long as the result. A batch that is larger than
  // the whole quota runs alone. Do not wait for another actor while holding a share.
  Task<std::shared_ptr<void>> take(std::size_t bytes);

 private:
  std::size_t limit_;
  std::mutex mutex_;
  std::size_t taken_ = 0;
  u64 next_ticket_ = 0;
  u64 served_ticket_ = 0;
  Signal changed_;
};

}  // namespace headrace
