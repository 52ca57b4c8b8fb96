// A join whose ranks each take the keys of one hash partition.
#pragma once

#include <array>

#include "headrace/operators/join_input.hpp"
#include "headrace/operators/ranks/join_choice.hpp"
#include "headrace/operators/ranks/peers.hpp"

namespace headrace {

struct JoinShuffle {
  std::array<JoinInput, 2>& inputs;
  std::array<std::vector<DataType>, 2> types;
  std::size_t smaller_side;  // It has ended on all ranks.
  JoinHashing hashing;
  // Sorted, with a column for each key. The larger side's rows with these stay where they are, and
  // the smaller side's go to all ranks.
  Chunk heavy_keys;
};

// A join's keys as those of a sort.
std::vector<SortKey> ascending(const std::vector<int>& columns);

// A join that keeps an order numbers its rows, and sorts the result by those numbers.
Task<> shuffled_join(Peers& peers, Join plan, JoinShuffle shuffle, Channel& output);

}  // namespace headrace
