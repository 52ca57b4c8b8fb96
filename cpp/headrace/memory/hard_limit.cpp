#include "headrace/memory/hard_limit.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "headrace/device/immortal.hpp"
#include "headrace/memory/adaptor.hpp"
#include "headrace/memory/pool.hpp"

namespace headrace {
namespace {

// A budget may run others' code when it grants or is paid back, so it is never called under a lock.
class HardLimit final : public ResourceAdaptor {
 public:
  HardLimit(std::shared_ptr<MemoryResource> resource, PoolMemoryResource& pool,
            std::shared_ptr<Budget> budget)
      : ResourceAdaptor(std::move(resource)), pool_(pool), budget_(std::move(budget)) {
    pool_.add_limit(budget_->limit());
  }

  ~HardLimit() override { pool_.remove_limit(budget_->limit()); }

  void cover_slack(Reservation& freed) noexcept override {
    Reservation surplus;
    const std::lock_guard lock(mutex_);
    const std::size_t lack = settle(surplus);
    charge_.merge(freed.split(std::min(lack, freed.bytes())));
  }

 private:
  void* do_allocate(Stream& stream, std::size_t bytes) override {
    void* pointer = upstream().allocate(stream, bytes);
    Reservation surplus;
    std::unique_lock lock(mutex_);
    ++allocations_;
    const std::size_t lack = settle(surplus);
    lock.unlock();
    // If the budget is full, the pool's spare pages stand in until something is freed.
    std::optional<Reservation> more = lack == 0 ? std::nullopt : budget_->try_reserve(lack);
    if (more) {
      lock.lock();
      charge_.merge(std::move(*more));
    }
    return pointer;
  }

  void do_deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept override {
    upstream().deallocate(stream, pointer, bytes);
    --allocations_;
  }

  // Takes from the charge what is more than due, and returns what it lacks.
  std::size_t settle(Reservation& surplus) {
    const std::size_t due = allocations_ == 0 ? 0 : pool_.slack_within(budget_->limit());
    if (due >= charge_.bytes()) return due - charge_.bytes();
    surplus = charge_.split(charge_.bytes() - due);
    return 0;
  }

  PoolMemoryResource& pool_;
  std::shared_ptr<Budget> budget_;
  std::mutex mutex_;
  std::atomic<std::size_t> allocations_ = 0;
  Reservation charge_;
};

PoolMemoryResource* pool_beneath(MemoryResource& resource) {
  const auto* adaptor = dynamic_cast<ResourceAdaptor*>(&resource);
  if (adaptor != nullptr) return pool_beneath(adaptor->upstream());
  return dynamic_cast<PoolMemoryResource*>(&resource);
}

}  // namespace

// Queries that share a budget share one of these, so that their limit counts once.
std::shared_ptr<MemoryResource> with_hard_limit(std::shared_ptr<MemoryResource> resource,
                                                const std::shared_ptr<Budget>& budget) {
  PoolMemoryResource* pool = pool_beneath(*resource);
  if (pool == nullptr) return resource;

  static const Immortal<std::mutex> mutex;
  static const Immortal<std::map<std::pair<void*, void*>, std::weak_ptr<HardLimit>>> in_use;
  const std::lock_guard lock(*mutex);
  std::erase_if(*in_use, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<HardLimit>& entry = (*in_use)[{resource.get(), budget.get()}];
  std::shared_ptr<HardLimit> limit = entry.lock();
  if (!limit) entry = limit = std::make_shared<HardLimit>(std::move(resource), *pool, budget);
  return limit;
}

}  // namespace headrace
