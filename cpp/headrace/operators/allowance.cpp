#include "headrace/operators/allowance.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

#include "headrace/device/immortal.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {
namespace {

struct Ledger {
  std::mutex mutex;
  std::vector<const Allowance*> allowances;
};

Ledger& ledger() {
  static Immortal<Ledger> ledger;
  return *ledger;
}

}  // namespace

Allowance::Allowance(const Context& context)
    : context_(context), budget_(context.memory().budget.get()) {
  const std::lock_guard lock(ledger().mutex);
  ledger().allowances.push_back(this);
}

Allowance::~Allowance() {
  const std::lock_guard lock(ledger().mutex);
  std::erase(ledger().allowances, this);
}

std::size_t Allowance::count_holders() const {
  return std::ranges::count(ledger().allowances, budget_, &Allowance::budget_);
}

std::size_t Allowance::find_available() const {
  const std::size_t shared = budget_->limit() / tuning::allowance_divisor;
  const std::size_t floor = shared / tuning::floor_divisor / count_holders();
  std::size_t taken = 0;
  for (const Allowance* other : ledger().allowances) {
    if (other == this || other->budget_ != budget_) continue;
    taken += std::max(other->held_, other->is_settled_ ? 0 : floor);
  }
  const QuerySettings& settings = context_.settings();
  const std::size_t most = std::max(settings.partition_bytes, settings.chunk_bytes);
  return std::max(held_, std::min(most, std::max(floor, shared - std::min(taken, shared))));
}

std::size_t Allowance::available() const {
  const std::lock_guard lock(ledger().mutex);
  return find_available();
}

std::size_t Allowance::ceiling() const {
  return std::min(budget_->limit() / tuning::allowance_divisor,
                  context_.settings().partition_bytes);
}

std::size_t Allowance::holders() const {
  const std::lock_guard lock(ledger().mutex);
  return count_holders();
}

bool Allowance::try_hold(std::size_t bytes) {
  const std::lock_guard lock(ledger().mutex);
  if (bytes > find_available()) return false;
  held_ = bytes;
  return true;
}

std::size_t Allowance::hold_up_to(std::size_t bytes) {
  const std::lock_guard lock(ledger().mutex);
  return held_ = std::min(bytes, find_available());
}

std::size_t Allowance::hold_plenty() {
  const std::lock_guard lock(ledger().mutex);
  return held_ = std::max(held_, find_available() / 100 * tuning::plenty_percent);
}

void Allowance::hold(std::size_t bytes) {
  const std::lock_guard lock(ledger().mutex);
  held_ = bytes;
}

void Allowance::settle(std::size_t bytes) {
  const std::lock_guard lock(ledger().mutex);
  held_ = bytes;
  is_settled_ = true;
}

}  // namespace headrace
