// Orders a chunk's rows by the partition that the hash or the range of their keys selects.
#pragma once

#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/compute/sort_key.hpp"

namespace headrace {

struct PartitionHash {
  u32 count = 1;
  u32 level = 0;  // Hashes of different levels are unrelated, to each other and to any table's.
  u64 mask = ~u64{0};
};

struct PartitionedRows {
  Buffer rows;  // A u32 for each row, by partition and ascending within each.
  Buffer ends;  // A u32 for each partition: where its rows end.
};

// The chunk must have rows.
PartitionedRows partition_rows(Workspace& workspace, const Chunk& chunk,
                               const std::vector<int>& keys, PartitionHash hash);
// `bounds` has a column for each key, and is sorted. A row that sorts after i of them is in
// partition 2i, or in 2i + 1 if it ties with the next.
PartitionedRows partition_rows(Workspace& workspace, const Chunk& chunk,
                               const std::vector<SortKey>& keys, const Chunk& bounds);
std::size_t partition_reservation(i64 rows, std::size_t key_count, u32 partitions);

}  // namespace headrace
