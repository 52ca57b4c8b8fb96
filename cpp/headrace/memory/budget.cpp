#include "headrace/memory/budget.hpp"

#include <algorithm>
#include <utility>

#include "headrace/device/error.hpp"
#include "headrace/memory/idle_memory.hpp"

namespace headrace {
namespace {

// Evicts idle memory for as long as so many more bytes would pass the mark.
void make_room(const Budget& budget, std::size_t bytes, std::size_t mark) {
  for (;;) {
    const std::size_t wanted = budget.reserved() + bytes;
    if (bytes > budget.limit() || wanted <= mark || !evict_idle_memory(budget, wanted - mark))
      return;
  }
}

}  // namespace

Reservation::Reservation(std::shared_ptr<Budget> budget, std::size_t bytes)
    : budget_(std::move(budget)), bytes_(bytes) {}

Reservation::Reservation(Reservation&& other) noexcept
    : budget_(std::move(other.budget_)), bytes_(std::exchange(other.bytes_, 0)) {}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  Reservation taken(std::move(other));
  std::swap(budget_, taken.budget_);
  std::swap(bytes_, taken.bytes_);
  return *this;
}

Reservation::~Reservation() {
  if (bytes_ != 0) budget_->release(bytes_);
}

Reservation Reservation::split(std::size_t bytes) {
  expect(bytes <= bytes_, "a reservation covers what is taken from it");
  bytes_ -= bytes;
  return {budget_, bytes};
}

void Reservation::merge(Reservation other) {
  if (!budget_) budget_ = other.budget_;
  expect(other.bytes_ == 0 || other.budget_ == budget_, "merged reservations share a budget");
  bytes_ += std::exchange(other.bytes_, 0);
}

std::size_t Budget::reserved() const {
  const std::lock_guard lock(mutex_);
  return reserved_;
}

Budget::Demand Budget::demand() const {
  const std::lock_guard lock(mutex_);
  std::size_t largest = 0;
  for (const Request& request : waiting_) largest = std::max(largest, request.bytes);
  return {reserved_, largest};
}

void Budget::set_relief(std::unique_ptr<Relief> relief, std::size_t high_water) {
  expect(!relief_, "a budget has one relief");
  relief_ = std::move(relief);
  high_water_ = high_water;
}

void Budget::set_headroom(std::size_t bytes) {
  {
    const std::lock_guard lock(mutex_);
    headroom_ = bytes;
  }
  release(0);
}

bool Budget::fits(std::size_t bytes, std::size_t headroom) const {
  const std::size_t free = limit_ - reserved_;
  return bytes <= free - std::min(free, headroom);
}

std::optional<Reservation> Budget::try_reserve(std::size_t bytes) { return take(bytes, true); }
std::optional<Reservation> Budget::try_request(std::size_t bytes) { return take(bytes, false); }

std::optional<Reservation> Budget::take(std::size_t bytes, bool may_use_headroom) {
  make_room(*this, bytes, high_water_);
  std::unique_lock lock(mutex_);
  if (!fits(bytes, may_use_headroom ? 0 : headroom_)) return std::nullopt;
  reserved_ += bytes;
  const bool is_high = reserved_ > high_water_;
  lock.unlock();
  Reservation reservation(shared_from_this(), bytes);
  if (is_high && relief_) relief_->relieve();
  return reservation;
}

void Budget::request(std::size_t bytes, const void* owner, Grant grant) {
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back({bytes, owner, std::move(grant)});
  }
  release(0);
  make_room(*this, 0, high_water_ - std::min(high_water_, demand().largest_request));
  if (relief_) relief_->relieve();
}

bool Budget::refuse(const void* owner) {
  std::list<Request> refused;
  {
    const std::lock_guard lock(mutex_);
    for (auto request = waiting_.begin(); request != waiting_.end();) {
      const auto current = request++;
      if (current->owner == owner) refused.splice(refused.end(), waiting_, current);
    }
  }
  for (const Request& request : refused) request.grant(std::nullopt);
  return !refused.empty();
}

// A request that fits passes older ones that do not: it may be what lets their memory go.
void Budget::release(std::size_t bytes) {
  std::list<Request> granted;
  {
    const std::lock_guard lock(mutex_);
    reserved_ -= bytes;
    for (auto request = waiting_.begin(); request != waiting_.end();) {
      const auto current = request++;
      if (!fits(current->bytes, headroom_)) continue;
      reserved_ += current->bytes;
      granted.splice(granted.end(), waiting_, current);
    }
  }
  for (const Request& request : granted) {
    request.grant(Reservation(shared_from_this(), request.bytes));
  }
}

void Budget::fail_for_lack_of(std::size_t bytes) const {
  const std::string lack =
      join_text("the query needs ", bytes, " more bytes of device memory, with ", reserved(),
                " in use and a device_memory_limit of ", limit_);
  const std::optional<Error> obstacle =
      relief_ && bytes <= limit_ ? relief_->obstacle() : std::nullopt;
  if (obstacle) fail(obstacle->kind(), lack, ", and cannot spill: ", obstacle->what());
  fail(ErrorKind::out_of_memory, lack);
}

}  // namespace headrace
