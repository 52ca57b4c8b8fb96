// The operators that need the ranks to communicate. Each is the single rank's operator with
// exchanges around it. An ordered stream is rank 0's rows, then rank 1's, and so on.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "headrace/compute/aggregation.hpp"
#include "headrace/compute/sort_key.hpp"
#include "headrace/compute/window.hpp"
#include "headrace/io/scan_request.hpp"
#include "headrace/operators/concat.hpp"
#include "headrace/operators/horizontal_concat.hpp"
#include "headrace/operators/join_input.hpp"
#include "headrace/operators/ranks/peers.hpp"

namespace headrace {

// For each output of a program, the input column that it copies, or -1.
std::vector<int> column_origins(const Program& program);

Task<> group_by_on_ranks(Peers& peers, const Aggregation& aggregation, Channel& input,
                         FuturePlacement placement, Channel& output);

// Rows that are equal in the first `run_keys` keys, if that is given, end on the same rank.
Task<> sort_on_ranks(Peers& peers, std::vector<SortKey> keys, std::optional<i64> limit,
                     std::optional<std::size_t> run_keys, Channel& input, Channel& output);

// False for the few joins without keys that must run on one rank.
bool can_join_on_ranks(const Join& join);
Task<> join_on_ranks(Peers& peers, const Join& join, std::array<JoinSource, 2> sources,
                     std::array<FuturePlacement, 2> placements, Channel& output);

Task<> slice_on_ranks(Peers& peers, RowSlice range, Channel& input, Channel& output);
Task<> row_index_on_ranks(Peers& peers, Channel& input, Channel& output);
// The same without holding the rows, where each rank knows beforehand how many it will have.
Task<> row_index_on_ranks(Peers& peers, i64 own_rows, Channel& input, Channel& output);
Task<> concat_on_ranks(Peers& peers, std::vector<StartInput> inputs, Channel& output);
Task<> horizontal_concat_on_ranks(Peers& peers, std::vector<TypedInput> inputs, bool broadcasts,
                                  const std::optional<Failure>& if_heights_differ, Channel& output);

Task<> running_on_ranks(Peers& peers, const Running& operation, Channel& input, Channel& output);
Task<> shift_on_ranks(Peers& peers, const Shift& operation, Channel& input, Channel& output);

}  // namespace headrace
