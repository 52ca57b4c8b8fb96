// A hash table from addresses to pointers. It probes linearly in one array, so unlike a standard
// map it allocates nothing for an entry.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "headrace/device/portable.hpp"

namespace headrace {

// Neither an address nor a value is null.
template <class T>
class AddressMap {
 public:
  // Null if the address is absent.
  [[nodiscard]] T* find(const u8* address) const { return slots_[slot_of(address)].value; }

  // The address is absent.
  void insert(const u8* address, T* value) {
    if (++count_ > slots_.size() / slots_per_entry) {
      for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
        if (slot.address != nullptr) slots_[slot_of(slot.address)] = slot;
      }
    }
    slots_[slot_of(address)] = {address, value};
  }

  // The address is present. Entries that probed past its slot move back, so that no search stops
  // short.
  void erase(const u8* address) {
    std::size_t hole = slot_of(address);
    for (std::size_t next = wrap(hole + 1); slots_[next].address != nullptr;
         next = wrap(next + 1)) {
      if (wrap(next - home_of(slots_[next].address)) < wrap(next - hole)) continue;
      slots_[hole] = slots_[next];
      hole = next;
    }
    slots_[hole] = {};
    --count_;
  }

 private:
  static constexpr std::size_t first_slots = 256;
  static constexpr std::size_t slots_per_entry = 4;

  struct Slot {
    const u8* address = nullptr;
    T* value = nullptr;
  };

  [[nodiscard]] std::size_t wrap(std::size_t index) const { return index & (slots_.size() - 1); }

  [[nodiscard]] std::size_t home_of(const u8* address) const {
    constexpr u64 golden_ratio = 0x9E3779B97F4A7C15;
    const u64 mixed = reinterpret_cast<std::uintptr_t>(address) * golden_ratio;
    return mixed >> (64 - std::countr_zero(slots_.size()));
  }

  [[nodiscard]] std::size_t slot_of(const u8* address) const {
    std::size_t index = home_of(address);
    while (slots_[index].address != nullptr && slots_[index].address != address) {
      index = wrap(index + 1);
    }
    return index;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(first_slots);
  std::size_t count_ = 0;
};

}  // namespace headrace
