#include "headrace/flow/meter.hpp"

#include <chrono>
#include <new>
#include <utility>

#include "headrace/device/nvtx.hpp"

namespace headrace {
namespace {

thread_local std::shared_ptr<Meter> current_meter;

}  // namespace

i64 monotonic_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Timeline::add(const Entry& entry) noexcept {
  const std::lock_guard lock(mutex_);
  try {
    if (entries_.size() < most_entries_) {
      entries_.push_back(entry);
      return;
    }
  } catch (const std::bad_alloc&) {
    most_entries_ = entries_.size();
  }
  ++dropped_;
}

std::vector<Timeline::Entry> Timeline::entries() const {
  const std::lock_guard lock(mutex_);
  return entries_;
}

u64 Timeline::dropped() const {
  const std::lock_guard lock(mutex_);
  return dropped_;
}

Meter::Meter(std::string name, int number, std::shared_ptr<Timeline> timeline)
    : name_(std::move(name)), number_(number), timeline_(std::move(timeline)) {}

const std::shared_ptr<Meter>& Meter::current() { return current_meter; }

void Meter::start() {
  range_ = nvtx::start(name_.c_str());
  started_ = change(running_, 1);
}

void Meter::stop() {
  note("operator", started_, change(running_, -1));
  nvtx::end(range_);
}

Meter::Times Meter::times() const {
  const std::lock_guard lock(mutex_);
  return times_;
}

i64 Meter::enter_device() { return change(device_waits_, 1); }

void Meter::leave_device(i64 entered) { note("device", entered, change(device_waits_, -1)); }

i64 Meter::change(int& count, int step) {
  const std::lock_guard lock(mutex_);
  const i64 now = monotonic_nanoseconds();
  const double seconds = static_cast<double>(now - std::exchange(last_change_, now)) / 1e9;
  if (running_ > 0) {
    times_.seconds += seconds;
    if (device_waits_ > 0) times_.device_seconds += seconds;
    if (device_waits_ == 0 && threads_ == 0) times_.waiting_seconds += seconds;
  }
  count += step;
  return now;
}

void Meter::note(const char* name, i64 start, i64 end) const {
  if (timeline_) timeline_->add({name, number_, start, end});
}

Meter::Scope::Scope(std::shared_ptr<Meter> meter)
    : outer_(std::exchange(current_meter, std::move(meter))) {
  if (!current_meter) return;
  nvtx::push(current_meter->name_.c_str());
  start_ = current_meter->change(current_meter->threads_, 1);
}

Meter::Scope::~Scope() {
  const std::shared_ptr<Meter> meter = std::exchange(current_meter, std::move(outer_));
  if (!meter) return;
  meter->note("host", start_, meter->change(meter->threads_, -1));
  nvtx::pop();
}

Span::Span(const char* literal_name) : name_(literal_name), start_(monotonic_nanoseconds()) {
  nvtx::push(name_);
}

Span::~Span() {
  nvtx::pop();
  if (current_meter) current_meter->note(name_, start_, monotonic_nanoseconds());
}

}  // namespace headrace
