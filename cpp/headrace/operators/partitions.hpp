// Rows split by the hash of their keys, so that each partition can be worked on, moved or dropped
// alone. Rows with equal keys are in the same partition, and within one they keep their order of
// arrival. Two `Partitions` with the same count and level, whose keys are stored alike, agree on
// where a key goes.
#pragma once

#include <mutex>
#include <vector>

#include "headrace/compute/pack.hpp"
#include "headrace/flow/context.hpp"

namespace headrace {

class Partitions {
 public:
  // To split a partition again, use a deeper level: each has a hash of its own.
  Partitions(Context& context, std::vector<int> keys, int count, int level = 0);

  [[nodiscard]] int count() const { return static_cast<int>(partitions_.size()); }
  [[nodiscard]] i64 rows(int partition) const;
  [[nodiscard]] std::size_t bytes(int partition) const;

  // Packs each partition's share of the chunk, and keeps nothing of the chunk itself. Calls may
  // overlap, on different workspaces, if the order of their chunks does not matter.
  Task<> add(Workspace& workspace, Chunk chunk);

  // Gives up a partition's pieces, in order. None is empty, and all their columns are flat.
  // Finish the workspace before another one reads them.
  std::vector<Chunk> take(Workspace& workspace, int partition);

 private:
  Context& context_;
  std::vector<int> keys_;
  int level_;

  mutable std::mutex mutex_;
  std::vector<std::vector<PackedChunk>> partitions_;
};

}  // namespace headrace
