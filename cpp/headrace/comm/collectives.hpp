// All-gather and all-reduce. Every rank makes the same call with the same id, and gets the same
// result, bit for bit.
#pragma once

#include <functional>
#include <vector>

#include "headrace/comm/reduction.hpp"
#include "headrace/comm/session.hpp"
#include "headrace/comm/shuffle.hpp"

namespace headrace::comm {

// Each rank's bytes, of any size, by rank.
Task<std::vector<Bytes>> all_gather(Session& session, CollectiveId id, Bytes bytes);
// Each rank's numbers, of any count, by rank.
Task<std::vector<std::vector<i64>>> all_gather(Session& session, CollectiveId id,
                                               std::vector<i64> values);
// Each rank's chunks, ordered by rank and then as given. To stream them, use `Shuffle::broadcast`.
Task<std::vector<Delivery>> all_gather(Session& session, CollectiveId id, Workspace& workspace,
                                       std::vector<Chunk> chunks);

// Element by element. All ranks give the same count.
Task<std::vector<i64>> all_reduce(Session& session, CollectiveId id, std::vector<i64> values,
                                  Reduction reduction);
// In place, on a complete device buffer of 64-bit words. Replaces the workspace's reservation.
Task<> all_reduce(Session& session, CollectiveId id, Workspace& workspace, Buffer words,
                  Reduction reduction);

// Returns once every rank has called it. As a query's last step, it keeps one rank from reporting
// success when another fails.
Task<> barrier(Session& session, CollectiveId id);

// An all-gather outside any query, which blocks. Ranks make these calls in the same order. `poll`
// is called now and then, and may throw to give up, which fails the call on all ranks.
std::vector<Bytes> all_gather_now(const std::shared_ptr<Communicator>& communicator, Bytes bytes,
                                  const std::function<void()>& poll = {});

}  // namespace headrace::comm
