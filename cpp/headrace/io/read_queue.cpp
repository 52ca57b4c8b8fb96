#include "headrace/io/read_queue.hpp"

#include <utility>

#include "headrace/flow/shared_uploads.hpp"

namespace headrace {

ReadQueue::Place::Place(ReadQueue& queue, u64 bytes, u64 rank, std::function<Urgency()> urgency)
    : queue_(queue),
      bytes_(bytes),
      rank_(rank),
      urgency_(std::move(urgency)),
      finished_(queue.context_.runtime()) {
  const std::lock_guard lock(queue_.mutex_);
  queue_.waiting_.push_back(this);
  queue_.waiting_bytes_ += bytes_;
}

ReadQueue::Place::~Place() {
  const std::lock_guard lock(queue_.mutex_);
  queue_.leave(*this);
}

Task<bool> ReadQueue::Place::run(std::vector<Job> jobs) {
  std::unique_lock lock(queue_.mutex_);
  jobs_ = std::move(jobs);
  unfinished_ = jobs_.size();
  const int most_workers = queue_.context_.runtime().worker_count();
  for (std::size_t i = 0; i < jobs_.size() && queue_.workers_ < most_workers; ++i) {
    ++queue_.workers_;
    queue_.call_worker();
  }
  while (unfinished_ > 0) co_await finished_.wait(lock);
  if (error_) std::rethrow_exception(error_);
  queue_.context_.throw_if_failed();
  co_return is_whole_;
}

Task<> ReadQueue::wait_until(std::function<bool(u64)> is_ready) {
  std::unique_lock lock(mutex_);
  while (!is_ready(waiting_bytes_)) co_await changed_.wait(lock);
}

void ReadQueue::reconsider() {
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
}

void ReadQueue::leave(Place& place) {
  if (std::erase(waiting_, &place) == 0) return;
  waiting_bytes_ -= place.bytes_;
  changed_.notify_all();
}

ReadQueue::Place* ReadQueue::most_urgent() const {
  Place* best = nullptr;
  std::pair<Urgency, u64> best_order;
  for (Place* place : waiting_) {
    if (place->jobs_.empty()) continue;
    const std::pair order(place->urgency_(), place->rank_);
    if (best != nullptr && order >= best_order) continue;
    best = place;
    best_order = order;
  }
  return best;
}

// A worker may come when the query has ended, and then finds no batch.
void ReadQueue::call_worker() {
  const Meter::Scope nobody(nullptr);
  context_.runtime().run_on_worker(
      [self = shared_from_this()](Staging& staging) { self->serve(staging); });
}

void ReadQueue::serve(Staging& staging) {
  std::unique_lock lock(mutex_);
  Place* place = most_urgent();
  if (place == nullptr) {
    --workers_;
    return;
  }
  const Meter::Scope scope(place->meter_);
  const Job& job = place->jobs_[place->started_++];
  if (place->started_ == place->jobs_.size()) leave(*place);
  place->is_whole_ &=
      !place->error_ && !context_.failed() && place->urgency_() != Urgency::unwanted;
  if (place->is_whole_) {
    lock.unlock();
    Marker copied;
    std::exception_ptr error;
    try {
      SharedUploads uploads;
      job(staging);
      copied = uploads.last_copy();
    } catch (...) {
      error = std::current_exception();
      staging.stream().device().synchronize_quietly();
    }
    lock.lock();
    place->last_copies_[&staging] = std::move(copied);
    if (!place->error_) place->error_ = std::move(error);
  }
  call_worker();
  if (--place->unfinished_ == 0) watch_copies(*place);
}

// Only each thread's last copy is watched, since polling competes with queueing for the driver.
void ReadQueue::watch_copies(Place& place) {
  place.unfinished_ = place.last_copies_.size();
  if (place.unfinished_ == 0) place.finished_.notify_all();
  for (const auto& [staging, marker] : place.last_copies_) {
    context_.runtime().watch(marker, [self = shared_from_this(), &place](std::exception_ptr error) {
      const std::lock_guard lock(self->mutex_);
      if (!place.error_) place.error_ = std::move(error);
      if (--place.unfinished_ == 0) place.finished_.notify_all();
    });
  }
}

}  // namespace headrace
