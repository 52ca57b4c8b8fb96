// Rows split by the hash or the range of their keys, so that each partition can be worked on, moved
// or dropped alone. Rows with equal keys are in the same partition, and within one they keep their
// order of arrival.
#pragma once

#include <functional>
#include <vector>

#include "headrace/compute/partition.hpp"
#include "headrace/operators/row_store.hpp"

namespace headrace {

// How many partitions to split rows into if their size is not known, or if it is this many times
// what can be worked on at once.
int partition_count(const Context& context);
int partition_count(const Context& context, std::size_t times_too_large);

// Whether so much of the whole is in this part that another hash would not split it either.
bool is_unsplit(std::size_t part, std::size_t whole);

class Partitions {
 public:
  // Two of these with the same count and level, whose keys are stored alike, agree on where a key
  // goes. To split a partition again, use a deeper level: each has a hash of its own.
  Partitions(Context& context, std::vector<int> keys, int count, int level = 0);
  // `bounds` has a column for each key, and is sorted. Partition 2i has the rows between bounds
  // i - 1 and i, and partition 2i + 1 those that tie with bound i.
  Partitions(Context& context, std::vector<SortKey> keys, Chunk bounds);

  [[nodiscard]] int count() const { return static_cast<int>(partitions_.size()); }
  RowStore& operator[](int partition) { return partitions_.at(partition); }

  // Keeps nothing of the chunk itself. Small chunks wait for more, or for `flush`.
  Task<> add(Workspace& workspace, Chunk chunk);
  Task<> add_all(Workspace& workspace, RowStore& rows);
  Task<> flush(Workspace& workspace);

  // From now on, the first partition has all the rows of this many.
  void unite_first(int count);
  // Gives up all rows, in no particular order.
  RowStore take_all();

 private:
  Task<> split(Workspace& workspace, Chunk chunk);
  Task<> split_at_once(Workspace& workspace, Chunk chunk);

  Context* context_;
  std::size_t key_count_;
  std::function<PartitionedRows(Workspace&, const Chunk&)> order_rows_;
  int united_ = 1;
  RowStore waiting_;
  std::vector<RowStore> partitions_;
};

}  // namespace headrace
