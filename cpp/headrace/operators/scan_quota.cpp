#include "headrace/operators/scan_quota.hpp"

#include <algorithm>

#include "headrace/io/parquet/tuning.hpp"

namespace headrace {

ScanQuota::ScanQuota(Context& context)
    : memory_(context.memory()),
      can_spill_(!memory_.budget->relief()->obstacle()),
      reads_(std::make_shared<ReadQueue>(context)),
      limit_(context.memory().budget->limit() / parquet::tuning::budget_divisor),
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

std::shared_ptr<void> ScanQuota::try_take_early(std::size_t bytes) {
  namespace tuning = parquet::tuning;
  const std::size_t limit = memory_.budget->limit();
  const std::size_t most = std::min(tuning::early_bytes, limit / tuning::early_budget_divisor);
  if (!can_spill_ || bytes > most / 2 || early_bytes_ + bytes > most ||
      memory_.allocated_bytes + bytes > limit / tuning::idle_budget_divisor) {
    return nullptr;
  }
  early_bytes_ += bytes;
  return {this, [bytes](ScanQuota* quota) {
            quota->early_bytes_ -= bytes;
            quota->reads_->reconsider();
          }};
}

}  // namespace headrace
