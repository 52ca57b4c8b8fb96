// Memory that is kept only while nothing else wants it. A budget that runs short evicts its own
// before anything waits or spills, and a device that runs out evicts that of every budget.
#pragma once

#include <cstddef>
#include <memory>

namespace headrace {

class Budget;
class Device;

class IdleMemory {
 public:
  virtual ~IdleMemory() = default;
  // Lets go of about so much, without waiting. False if it had nothing.
  virtual bool evict(std::size_t bytes) = 0;
  // The same, when the device has run out although the budget has not.
  virtual bool yield(std::size_t bytes) = 0;
};

// For as long as `memory` lives.
void offer_idle_memory(std::weak_ptr<IdleMemory> memory, const Budget& budget,
                       const Device& device);

// False if there was nothing to evict. Memory that is being read comes free only afterwards.
bool evict_idle_memory(const Budget& budget, std::size_t bytes);
bool evict_idle_memory(const Device& device, std::size_t bytes);

}  // namespace headrace
