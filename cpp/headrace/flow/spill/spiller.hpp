// Decides which of a budget's Spillables leave the device, and when.
//
// Above the high-water mark the chunks that have rested longest go, so that copies overlap work.
// Those that are needed soon go only when a reservation waits. Evicting never waits for a
// coroutine or for memory, so any thread but a worker may do it, or wait for it.
#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "headrace/flow/signal.hpp"
#include "headrace/flow/spill/transfer.hpp"

namespace headrace {
namespace spill {

// What a Spillable holds. It is resident, stored, or (after a prefetch) both.
struct Entry {
  using Queue = std::list<std::shared_ptr<Entry>>;

  Context& context;
  i64 rows;
  std::size_t bytes;  // Evicting it frees at most this much.

  // The spiller's mutex guards the rest.
  std::optional<Resident> resident;
  std::shared_ptr<const Stored> stored{};
  Queue* queue = nullptr;  // Where it waits to be evicted.
  Queue::iterator place{};
  u64 arrival = 0;
  u64 uses = 0;  // An eviction that overlaps a use has no effect.
  bool is_loading = false;
  bool is_dropped = false;
};

}  // namespace spill

class Spiller final : public Relief {
 public:
  using EntryPtr = std::shared_ptr<spill::Entry>;

  // Lets the queries of a budget spill. Call it before the first of them starts.
  static void attach(Budget& budget, SpillOptions options);
  // If none was attached, one with nowhere to spill to.
  static Spiller& of(Budget& budget);

  Spiller(Budget& budget, SpillOptions options);

  void relieve() override;
  bool reclaim(std::size_t bytes) override;
  [[nodiscard]] std::optional<Error> obstacle() const override;

  // A query has started or ended.
  void reconsider();

  void add(const EntryPtr& entry, bool is_needed_soon);
  void drop(spill::Entry& entry);
  void prefetch(const EntryPtr& entry);
  // Drops the entry and gives its chunk, if that is ready on the device.
  std::optional<Chunk> take_if_ready(spill::Entry& entry);
  // Leaves a spilled entry spilled.
  Task<Chunk> fetch(EntryPtr entry, Workspace& workspace);

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Round;

  void enqueue(const EntryPtr& entry, spill::Entry::Queue& queue);
  void dequeue(spill::Entry& entry);
  void update_headroom();
  [[nodiscard]] EntryPtr next_victim(bool is_urgent) const;
  [[nodiscard]] std::optional<bool> urgency() const;
  Round choose(bool is_urgent, std::size_t bytes);
  void enlist(Round& round, const EntryPtr& entry);
  void evict(Round round, Lock& lock);
  void evict_while_short();
  Task<> load(EntryPtr entry, Reservation reservation);

  Budget& budget_;
  spill::Store store_;

  mutable std::mutex mutex_;
  std::condition_variable round_ended_;
  std::optional<Signal> loaded_;
  spill::Entry::Queue held_;  // Each queue has its oldest first.
  spill::Entry::Queue needed_soon_;
  u64 clock_ = 0;  // The bytes that have come to rest so far.
  std::size_t leaving_bytes_ = 0;
  std::size_t headroom_ = 0;
  int rounds_ = 0;
  u64 rounds_ended_ = 0;
  int threads_ = 0;
  int prefetches_ = 0;
  std::optional<Error> obstacle_;  // Why the store last took nothing.
};

}  // namespace headrace
