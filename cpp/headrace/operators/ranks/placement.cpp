#include "headrace/operators/ranks/placement.hpp"

#include <algorithm>
#include <utility>

namespace headrace {
namespace {

Task<Placement> at_once(Placement placement) { co_return placement; }

Task<Placement> after_step(FuturePlacement input, std::vector<int> origins) {
  const Placement before = co_await input();
  co_return before.through(origins);
}

}  // namespace

Placement Placement::by(const std::vector<int>& keys) {
  Placement placement;
  for (const int key : keys) placement.holders.push_back({key});
  return placement;
}

std::optional<std::vector<int>> Placement::positions_in(const std::vector<int>& keys) const {
  if (holders.empty()) return std::nullopt;
  std::vector<int> positions;
  for (const std::vector<int>& columns : holders) {
    const auto key = std::ranges::find_first_of(keys, columns);
    if (key == keys.end()) return std::nullopt;
    positions.push_back(static_cast<int>(key - keys.begin()));
  }
  return positions;
}

bool Placement::is_by(const std::vector<int>& keys) const {
  return !keys.empty() && std::ranges::equal(holders, keys, [](const auto& columns, int key) {
    return std::ranges::count(columns, key) > 0;
  });
}

Placement Placement::through(const std::vector<int>& origins) const {
  Placement after;
  for (const std::vector<int>& columns : holders) {
    std::vector<int>& copies = after.holders.emplace_back();
    for (int column = 0; std::cmp_less(column, origins.size()); ++column) {
      if (std::ranges::count(columns, origins[column]) > 0) copies.push_back(column);
    }
    if (copies.empty()) return {};
  }
  return after;
}

FuturePlacement known_placement(Placement placement) {
  return [placement = std::move(placement)] { return at_once(placement); };
}

FuturePlacement placement_through(FuturePlacement input, std::vector<int> origins) {
  return [input = std::move(input), origins = std::move(origins)] {
    return after_step(input, origins);
  };
}

}  // namespace headrace
