#include "headrace/operators/scan_quota.hpp"

#include "headrace/io/parquet/tuning.hpp"

namespace headrace {

ScanQuota::ScanQuota(const Context& context)
    : limit_(context.memory().budget->limit() / parquet::tuning::budget_divisor),
      changed_(context.runtime()) {}

Task<std::shared_ptr<void>> ScanQuota::take(std::size_t bytes) {
  std::unique_lock lock(mutex_);
  const u64 ticket = next_ticket_++;
  while (ticket != served_ticket_ || (taken_ > 0 && taken_ + bytes > limit_)) {
    co_await changed_.wait(lock);
  }
  ++served_ticket_;
  taken_ += bytes;
  changed_.notify_all();
  lock.unlock();
  co_return std::shared_ptr<void>(this, [bytes](ScanQuota* quota) {
    const std::lock_guard guard(quota->mutex_);
    quota->taken_ -= bytes;
    quota->changed_.notify_all();
  });
}

}  // namespace headrace
