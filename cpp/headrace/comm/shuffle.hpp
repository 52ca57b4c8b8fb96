// A streaming shuffle: each rank inserts chunks into partitions as it produces them, and extracts
// the partitions that it owns.
//
// A receiver takes a chunk only once it has reserved the memory, which holds its sender back, and
// then keeps it as a `Spillable`. It never waits for chunks to be extracted. So an insertion waits
// only for the owner to have made its `Shuffle`, and for memory there.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "headrace/comm/session.hpp"
#include "headrace/flow/spillable.hpp"

namespace headrace::comm {

// A chunk for a partition. It is complete, and may be a slice or have a selection.
struct Piece {
  int partition = 0;
  Chunk chunk;
};

// A chunk that has reached its partition. It has rows, no dictionary and no selection.
struct Delivery {
  int partition;
  int source;
  u64 sequence;
  std::size_t bytes;
  Spillable chunk;
};

// Any number of coroutines may insert and extract at once. It may be dropped at any time: what was
// inserted is still sent, and what arrives is declined.
class Shuffle {
 public:
  // Starts to receive. Partition p belongs to rank p % ranks.
  Shuffle(Session& session, CollectiveId id, int partitions);
  Shuffle(Shuffle&&) noexcept = default;
  ~Shuffle();

  [[nodiscard]] int partitions() const;
  [[nodiscard]] int owner(int partition) const;

  // These copy the rows, replace the workspace's reservation, and wait while too much is unsent.
  // Sequence numbers need not be dense or ascending. Chunks without rows are dropped.
  Task<> insert(Workspace& workspace, u64 sequence, std::vector<Piece> pieces);
  Task<> insert(Workspace& workspace, u64 sequence, int partition, Chunk chunk);
  // To every rank r, as partition r. There must be a partition for each rank.
  Task<> broadcast(Workspace& workspace, u64 sequence, Chunk chunk);
  // This rank inserts no more. Every rank calls it, once all its insertions have returned.
  void finish();

  // Any chunk of this rank's partitions, as soon as there is one. Nothing once all are extracted.
  Task<std::optional<Delivery>> next();
  // The same, but rank 0's come first, as it inserted them, then rank 1's. Use no other way then.
  Task<std::optional<Delivery>> next_in_order();
  // Waits until every rank has finished, and this rank has all its chunks.
  Task<> wait();
  // What a partition holds now, ordered by source and then by sequence.
  std::vector<Delivery> extract(int partition);

  // This rank wants no more chunks, and drops those it has. It may still insert.
  void abandon();
  // False once every rank is known to have abandoned it, so that inserting is of no use.
  [[nodiscard]] bool is_wanted() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace headrace::comm
