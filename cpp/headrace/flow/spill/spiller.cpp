#include "headrace/flow/spill/spiller.hpp"

#include <pthread.h>

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

#include "headrace/device/immortal.hpp"
#include "headrace/flow/spill/tuning.hpp"

namespace headrace {

using spill::Entry;
namespace tuning = spill::tuning;

namespace {

// An eviction's own allocations must not wait for evictions.
thread_local bool is_evicting = false;

}  // namespace

// Entries of one query that leave together.
struct Spiller::Round {
  std::shared_ptr<void> query_runs;
  std::vector<EntryPtr> entries;
  std::vector<u64> uses;
  std::vector<spill::Resident> chunks;  // Of the entries that are not stored yet.
  std::size_t bytes = 0;
};

void Spiller::attach(Budget& budget, SpillOptions options) {
  budget.set_relief(std::make_unique<Spiller>(budget, std::move(options)),
                    tuning::high_water(budget.limit()));
}

Spiller& Spiller::of(Budget& budget) {
  static const Immortal<std::mutex> mutex;
  const std::lock_guard lock(*mutex);
  if (budget.relief() == nullptr) attach(budget, {});
  return dynamic_cast<Spiller&>(*budget.relief());
}

Spiller::Spiller(Budget& budget, SpillOptions options)
    : budget_(budget), store_(std::move(options)) {}

void Spiller::enqueue(const EntryPtr& entry, Entry::Queue& queue) {
  dequeue(*entry);
  if (!store_.is_enabled() || entry->bytes == 0) return;
  entry->queue = &queue;
  entry->place = queue.insert(queue.end(), entry);
  entry->arrival = clock_ += entry->bytes;
}

void Spiller::dequeue(Entry& entry) {
  if (entry.queue != nullptr) std::exchange(entry.queue, nullptr)->erase(entry.place);
}

void Spiller::update_headroom() {
  const bool may_evict = rounds_ > 0 || (!obstacle_ && !(held_.empty() && needed_soon_.empty()));
  const std::size_t headroom = may_evict ? tuning::headroom(budget_.limit()) : 0;
  if (std::exchange(headroom_, headroom) != headroom) budget_.set_headroom(headroom);
}

Spiller::EntryPtr Spiller::next_victim(bool is_urgent) const {
  if (obstacle_) {
    const auto copy = std::ranges::find_if(
        needed_soon_, [](const EntryPtr& entry) { return entry->stored != nullptr; });
    return is_urgent && copy != needed_soon_.end() ? *copy : nullptr;
  }
  if (needed_soon_.empty()) return held_.empty() ? nullptr : held_.front();
  // A chunk that a whole budget's worth of others have passed is not needed soon after all.
  if (clock_ - needed_soon_.front()->arrival > budget_.limit()) return needed_soon_.front();
  if (!held_.empty()) return held_.front();
  return is_urgent ? needed_soon_.back() : nullptr;
}

// Nothing if enough is leaving already, and otherwise whether a reservation depends on more.
std::optional<bool> Spiller::urgency() const {
  const Budget::Demand demand = budget_.demand();
  const std::size_t wanted = demand.reserved + demand.largest_request;
  if (wanted <= tuning::high_water(budget_.limit()) + leaving_bytes_) return std::nullopt;
  return demand.largest_request > 0 && wanted > budget_.limit() - headroom_ + leaving_bytes_;
}

void Spiller::enlist(Round& round, const EntryPtr& entry) {
  if (!round.query_runs) round.query_runs = entry->context.keep_running();
  round.entries.push_back(entry);
  round.uses.push_back(entry->uses);
  round.chunks.push_back(*entry->resident);
  round.bytes += entry->bytes;
  dequeue(*entry);
}

// Urgency takes one chunk that is needed soon at a time. One that is stored already goes alone.
Spiller::Round Spiller::choose(bool is_urgent, std::size_t bytes) {
  Round round;
  for (EntryPtr next = next_victim(is_urgent); next; next = next_victim(false)) {
    if (!round.entries.empty() &&
        (round.bytes + next->bytes > bytes || round.entries.size() == tuning::round_chunks ||
         &next->context != &round.entries[0]->context || next->stored)) {
      break;
    }
    enlist(round, next);
    if (next->stored) {
      round.chunks.clear();
      break;
    }
  }
  return round;
}

void Spiller::evict(Round round, Lock& lock) {
  ++rounds_;
  leaving_bytes_ += round.bytes;
  lock.unlock();
  std::vector<std::shared_ptr<const spill::Stored>> stored;
  std::optional<Error> problem;
  is_evicting = true;
  try {
    if (!round.chunks.empty()) stored = write_out(round.entries[0]->context, store_, round.chunks);
  } catch (const Error& error) {
    problem = error;
  } catch (const std::exception& error) {
    problem = Error(ErrorKind::out_of_memory, join_text("spilling failed: ", error.what()));
  }
  is_evicting = false;

  lock.lock();
  for (std::size_t i = 0; i < round.entries.size(); ++i) {
    Entry& entry = *round.entries[i];
    if (entry.uses != round.uses[i]) continue;
    if (problem) {
      enqueue(round.entries[i], held_);
      continue;
    }
    if (!stored.empty()) entry.stored = std::move(stored[i]);
    round.chunks.push_back(*std::exchange(entry.resident, std::nullopt));
  }
  if (problem) obstacle_ = std::move(problem);
  lock.unlock();
  stored.clear();
  round.chunks.clear();
  lock.lock();
  leaving_bytes_ -= round.bytes;
  --rounds_;
  ++rounds_ended_;
  update_headroom();
  round_ended_.notify_all();
}

void Spiller::evict_while_short() {
  Lock lock(mutex_);
  while (const std::optional<bool> is_urgent = urgency()) {
    Round round = choose(*is_urgent, tuning::round_bytes(budget_.limit()));
    if (round.entries.empty()) break;
    evict(std::move(round), lock);
  }
  --threads_;
}

void Spiller::relieve() {
  if (is_evicting) return;
  Lock lock(mutex_);
  // A thread that is between rounds is about to look for itself.
  if (threads_ >= tuning::evicting_threads || threads_ > rounds_) return;
  const std::optional<bool> is_urgent = urgency();
  const EntryPtr victim = is_urgent ? next_victim(*is_urgent) : nullptr;
  if (!victim) return;
  const auto activity = std::make_shared<Runtime::Activity>(victim->context.runtime());
  ++threads_;
  lock.unlock();
  try {
    std::thread([this, activity, alive = budget_.shared_from_this()] {
      pthread_setname_np(pthread_self(), "headrace-spill");
      evict_while_short();
    }).detach();
  } catch (const std::system_error&) {
    evict_while_short();
  }
}

bool Spiller::reclaim(std::size_t bytes) {
  if (is_evicting) return false;
  Lock lock(mutex_);
  Round round = choose(true, std::max(bytes, tuning::round_bytes(budget_.limit())));
  if (!round.entries.empty()) {
    evict(std::move(round), lock);
    return true;
  }
  if (rounds_ == 0) return false;
  round_ended_.wait(lock, [this, seen = rounds_ended_] { return rounds_ended_ != seen; });
  return true;
}

std::optional<Error> Spiller::obstacle() const {
  if (!store_.is_enabled()) {
    return Error(ErrorKind::out_of_memory, "host_memory_limit is 0 and spill_to_disk is off");
  }
  const std::lock_guard lock(mutex_);
  return obstacle_;
}

void Spiller::reconsider() {
  store_.rest();
  const std::lock_guard lock(mutex_);
  obstacle_.reset();
  update_headroom();
}

void Spiller::add(const EntryPtr& entry, bool is_needed_soon) {
  Lock lock(mutex_);
  if (entry->context.settings().force_spill && entry->bytes > 0) {
    Round round;
    enlist(round, entry);
    evict(std::move(round), lock);
    if (entry->stored || !obstacle_) return;
    dequeue(*entry);
    throw Error(*obstacle_);
  }
  enqueue(entry, is_needed_soon ? needed_soon_ : held_);
  update_headroom();
  lock.unlock();
  relieve();
}

void Spiller::drop(Entry& entry) {
  Lock lock(mutex_);
  const std::optional<spill::Resident> resident = std::exchange(entry.resident, std::nullopt);
  std::shared_ptr<const spill::Stored> stored = std::move(entry.stored);
  entry.is_dropped = true;
  ++entry.uses;
  dequeue(entry);
  if (stored) obstacle_.reset();
  update_headroom();
  lock.unlock();
}

}  // namespace headrace
