#include "headrace/memory/idle_memory.hpp"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "headrace/device/immortal.hpp"

namespace headrace {
namespace {

struct Offer {
  std::weak_ptr<IdleMemory> memory;
  const Budget* budget;
  const Device* device;
};

struct Offers {
  std::mutex mutex;
  std::vector<Offer> all;  // The oldest first.
};

Offers& offers() {
  static const Immortal<Offers> offers;
  return *offers;
}

// Evicting runs others' code, so it happens outside the lock.
template <class Owner>
std::vector<std::shared_ptr<IdleMemory>> offered_by(const Owner* Offer::* member,
                                                    const Owner& owner) {
  std::vector<std::shared_ptr<IdleMemory>> found;
  const std::lock_guard lock(offers().mutex);
  for (const Offer& offer : offers().all) {
    if (offer.*member != &owner) continue;
    if (auto memory = offer.memory.lock()) found.push_back(std::move(memory));
  }
  return found;
}

}  // namespace

void offer_idle_memory(std::weak_ptr<IdleMemory> memory, const Budget& budget,
                       const Device& device) {
  const std::lock_guard lock(offers().mutex);
  std::erase_if(offers().all, [](const Offer& offer) { return offer.memory.expired(); });
  offers().all.push_back({std::move(memory), &budget, &device});
}

bool evict_idle_memory(const Budget& budget, std::size_t bytes) {
  return std::ranges::any_of(offered_by(&Offer::budget, budget),
                             [=](const auto& memory) { return memory->evict(bytes); });
}

bool evict_idle_memory(const Device& device, std::size_t bytes) {
  return std::ranges::any_of(offered_by(&Offer::device, device),
                             [=](const auto& memory) { return memory->yield(bytes); });
}

}  // namespace headrace
