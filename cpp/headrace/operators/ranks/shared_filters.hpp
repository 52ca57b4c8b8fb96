// Join filters of keys that lie on several ranks. Every rank gets the same filters, so they may
// drop rows anywhere below the join, before those are shuffled.
#pragma once

#include <vector>

#include "headrace/operators/join_input.hpp"
#include "headrace/operators/ranks/peers.hpp"

namespace headrace {

// A join's input that has ended on all ranks.
struct EndedInput {
  RowStore& own_rows;
  i64 all_rows;
  const std::vector<DataType>& types;
  const std::vector<int>& keys;
};

// A collective, so `most_bytes` is the same on all ranks. Returns the bytes that the filters take.
Task<std::size_t> send_shared_filters(Peers& peers, EndedInput input,
                                      const std::vector<FilterTarget>& targets,
                                      std::size_t most_bytes);

}  // namespace headrace
