#include "headrace/compute/partition.hpp"

#include <bit>

#include "headrace/compute/key_columns.hpp"
#include "headrace/compute/primitives.hpp"
#include "headrace/compute/row_hash.hpp"
#include "headrace/compute/sort.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace {
namespace {

// A thread to a row.
struct ChoosePartitions {
  struct Args {
    const KeyColumn* keys;
    u32 key_count;
    PartitionHash hash;
    u64* partitions;
    u32* rows;
  };

  static HR_DEVICE void run(const Args& args, i64 row) {
    constexpr u64 partition_seed = 0x706172746974696fU;
    const u64 seed = generated::mix(partition_seed, args.hash.level);
    const u64 hash = hash_row(seed, args.keys, args.key_count, row) & args.hash.mask;
    args.partitions[row] = multiply_high(hash, args.hash.count);
    args.rows[row] = static_cast<u32>(row);
  }
};

// A thread to a partition, which it looks for among the sorted rows by bisection.
struct FindPartitionEnds {
  struct Args {
    const u64* partitions;
    u32 row_count;
    u32* ends;
  };

  static HR_DEVICE void run(const Args& args, i64 partition) {
    u32 low = 0;
    for (u32 high = args.row_count; low < high;) {
      const u32 middle = low + ((high - low) / 2);
      if (args.partitions[middle] <= static_cast<u64>(partition)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    args.ends[partition] = low;
  }
};

}  // namespace

HR_MAP_KERNEL(choose_partitions, ChoosePartitions);
HR_MAP_KERNEL(find_partition_ends, FindPartitionEnds);

#ifndef __CUDACC__

PartitionedRows partition_rows(Workspace& workspace, const Chunk& chunk,
                               const std::vector<int>& keys, PartitionHash hash) {
  const Buffer key_views = workspace.upload(key_columns(chunk, keys));
  Buffer partitions = workspace.allocate_array<u64>(chunk.rows);
  PartitionedRows result{workspace.allocate_array<u32>(chunk.rows),
                         workspace.allocate_array<u32>(hash.count)};
  launch(workspace.stream(), choose_partitions, chunk.rows,
         {key_views.as<KeyColumn>(), static_cast<u32>(keys.size()), hash, partitions.as<u64>(),
          result.rows.as<u32>()});
  if (hash.count > 1) {
    sort_pairs(workspace, partitions, result.rows,
               static_cast<int>(std::bit_width(hash.count - 1)));
  }
  launch(workspace.stream(), find_partition_ends, hash.count,
         {partitions.as<u64>(), static_cast<u32>(chunk.rows), result.ends.as<u32>()});
  return result;
}

std::size_t partition_reservation(i64 rows, std::size_t key_count, u32 partitions) {
  return sort_reservation(rows) + reserved_size(key_count * sizeof(KeyColumn)) +
         reserved_size(partitions * sizeof(u32));
}

#endif

}  // namespace headrace
