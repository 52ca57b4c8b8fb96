// The spiller's other direction: bringing chunks back.
#include <utility>

#include "headrace/flow/prefetch.hpp"
#include "headrace/flow/spill/spiller.hpp"
#include "headrace/flow/spill/tuning.hpp"

namespace headrace {

using spill::Entry;

std::optional<Chunk> Spiller::take_if_ready(Entry& entry) {
  Lock lock(mutex_);
  Chunk* resident = entry.resident ? std::get_if<Chunk>(&*entry.resident) : nullptr;
  if (resident == nullptr) return std::nullopt;
  std::optional<Chunk> chunk = std::move(*resident);
  dequeue(entry);
  ++entry.uses;
  lock.unlock();
  drop(entry);
  return chunk;
}

Task<Chunk> Spiller::fetch(EntryPtr entry, Workspace& workspace) {
  Context& context = entry->context;
  workspace.release_reservation();
  Lock lock(mutex_);
  while (entry->is_loading) co_await loaded_->wait(lock);
  ++entry->uses;
  dequeue(*entry);
  if (!entry->resident) {
    const std::shared_ptr<const spill::Stored> stored = entry->stored;
    lock.unlock();
    expect(stored != nullptr, "a Spillable is taken only once");
    co_await context.reserve(workspace, stored->reservation());
    Chunk chunk = co_await read_back(context, workspace, *stored);
    co_return chunk;
  }

  if (auto* packed = std::get_if<PackedChunk>(&*entry->resident)) {
    // While it is in no queue, nothing else touches it.
    lock.unlock();
    prefetch_managed(context, workspace, packed->data);
    Chunk unpacked = unpack(workspace.stream(), *packed);
    co_await context.finish(workspace);
    lock.lock();
    entry->resident = std::move(unpacked);
  }
  Chunk chunk = std::get<Chunk>(*entry->resident);
  if (entry->stored) {
    entry->resident.reset();
  } else {
    enqueue(entry, held_);
  }
  update_headroom();
  lock.unlock();
  prefetch_managed(context, workspace, chunk);
  co_return chunk;
}

void Spiller::prefetch(const EntryPtr& entry) {
  Lock lock(mutex_);
  if (entry->queue == &held_) enqueue(entry, needed_soon_);
  const auto is_wanted = [&] {
    return entry->stored && !entry->resident && !entry->is_loading &&
           prefetches_ < spill::tuning::prefetches;
  };
  if (!is_wanted()) return;
  const std::size_t bytes = entry->stored->reservation();
  lock.unlock();
  if (budget_.demand().largest_request > 0) return;
  std::optional<Reservation> reservation = budget_.try_request(bytes);
  if (!reservation) return;
  lock.lock();
  if (!is_wanted()) return;
  if (!loaded_) loaded_.emplace(entry->context.runtime());
  entry->is_loading = true;
  ++prefetches_;
  entry->context.spawn(load(entry, std::move(*reservation)));
}

// After a failure the chunk stays where it is, and whoever needs it meets the failure again.
Task<> Spiller::load(EntryPtr entry, Reservation reservation) {
  Lock lock(mutex_);
  const std::shared_ptr<const spill::Stored> stored = entry->stored;
  lock.unlock();
  std::optional<Chunk> chunk;
  try {
    Workspace workspace = entry->context.workspace();
    workspace.add_reservation(std::move(reservation));
    if (stored) chunk = co_await read_back(entry->context, workspace, *stored);
  } catch (const std::exception&) {
    chunk.reset();
  }
  lock.lock();
  entry->is_loading = false;
  --prefetches_;
  if (chunk && !entry->is_dropped) {
    entry->resident = std::move(*chunk);
    enqueue(entry, needed_soon_);
    update_headroom();
  }
  loaded_->notify_all();
  lock.unlock();
  relieve();
}

}  // namespace headrace
