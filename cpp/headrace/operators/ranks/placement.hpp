// What is known of where a stream's rows are: on the rank that the hash of some keys selects.
// It is decided at run time, and is the same on all ranks.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "headrace/flow/task.hpp"

namespace headrace {

struct Placement {
  // For each hashed key in turn, the columns that hold it. Empty if nothing is known.
  std::vector<std::vector<int>> holders{};

  static Placement by(const std::vector<int>& keys);

  // For each hashed key, its position among `keys`. Nothing unless they are all there.
  [[nodiscard]] std::optional<std::vector<int>> positions_in(const std::vector<int>& keys) const;
  [[nodiscard]] bool is_by(const std::vector<int>& keys) const;
  // After a step that moves no rows. `origins` has the column that each new one copies, or -1.
  [[nodiscard]] Placement through(const std::vector<int>& origins) const;
};

// Waits until the operators below have decided.
using FuturePlacement = std::function<Task<Placement>()>;

FuturePlacement known_placement(Placement placement = {});
FuturePlacement placement_through(FuturePlacement input, std::vector<int> origins);

}  // namespace headrace
