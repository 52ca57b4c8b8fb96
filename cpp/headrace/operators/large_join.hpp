// A join whose build side does not fit its allowance, done in several passes: one for each hash
// partition or, where no hash can split the rows, for each block of them.
#pragma once

#include "headrace/operators/allowance.hpp"
#include "headrace/operators/join_pass.hpp"

namespace headrace {

// Whether rows with equal hashes are the only ones that can match.
bool joins_by_hash(const Join& join);

// Sends Bloom filters of a build side that has ended, and returns their size.
Task<std::size_t> send_large_filters(const JoinWork& work, Workspace& workspace,
                                     std::size_t build_side, JoinInput& build,
                                     const std::vector<FilterTarget>& targets,
                                     std::size_t most_bytes);

// The build side has ended, and the other may not have. Only if the join is by hash, unordered and
// without checks may either have partitions, of level 0 and the default count.
Task<> large_join(const JoinWork& work, Allowance& allowance, std::size_t build_side,
                  JoinInput& build, JoinInput& probe);

}  // namespace headrace
