// One operator's share of the device memory that cannot spill: its hash table, or the rows that it
// is sorting. The allowances of all queries on a budget share half of the limit, which leaves the
// rest for scans and for chunks in flight.
//
// Nobody waits for an allowance. An operator gets what the others do not hold, and never less than
// a floor, and cuts its work to fit. It still reserves each allocation from the budget.
#pragma once

#include <cstddef>

#include "headrace/flow/context.hpp"

namespace headrace {

class Allowance {
 public:
  explicit Allowance(const Context& context);
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;
  ~Allowance();

  // The most that it could hold now, with what it does hold.
  [[nodiscard]] std::size_t available() const;
  // The most that an operator could ever hold without partitioning.
  [[nodiscard]] std::size_t ceiling() const;
  // How many operators share the budget.
  [[nodiscard]] std::size_t holders() const;

  // Each of these says how much to hold in all.
  bool try_hold(std::size_t bytes);
  std::size_t hold_up_to(std::size_t bytes);
  // For work that is done in many passes: at least as much as before, but not all that there is.
  std::size_t hold_plenty();
  // For memory that is in use, whether or not it is available.
  void hold(std::size_t bytes);
  // The same, and it will never need more, so it gives up its floor.
  void settle(std::size_t bytes);

 private:
  // These need the lock.
  [[nodiscard]] std::size_t count_holders() const;
  [[nodiscard]] std::size_t find_available() const;

  const Context& context_;
  const Budget* budget_;
  std::size_t held_ = 0;
  bool is_settled_ = false;
};

}  // namespace headrace
