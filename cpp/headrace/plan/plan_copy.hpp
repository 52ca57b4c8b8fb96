// A plan that is copied node by node, with changes. A replaced node's inputs stay in the copy,
// where they may have no readers.
#pragma once

#include <utility>
#include <vector>

#include "headrace/plan/plan.hpp"

namespace headrace {

class PlanCopy {
 public:
  explicit PlanCopy(const Plan& original)
      : original_(original), copy_{{}, original.names}, places_(original.nodes.size(), absent) {}

  // These take a node of the original.
  [[nodiscard]] bool has(std::size_t node) const { return places_[node] != absent; }
  [[nodiscard]] int place_of(std::size_t node) const { return places_[node]; }
  void keep(std::size_t node) {
    PlanNode kept = original_.nodes[node];
    for (int& input : kept.inputs) input = places_[input];
    replace(node, std::move(kept));
  }
  void replace(std::size_t node, PlanNode other) { places_[node] = add(std::move(other)); }

  // Its inputs are places in the copy, and so is the result.
  int add(PlanNode node) {
    copy_.nodes.push_back(std::move(node));
    return static_cast<int>(copy_.nodes.size()) - 1;
  }

  Plan plan() && { return std::move(copy_); }

 private:
  static constexpr int absent = -1;
  const Plan& original_;
  Plan copy_;
  std::vector<int> places_;
};

}  // namespace headrace
