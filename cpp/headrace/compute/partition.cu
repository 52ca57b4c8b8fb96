#include "headrace/compute/partition.hpp"

#include <bit>
#include <utility>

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

// A thread to a row, which it places among the bounds by bisection.
struct ChooseRanges {
  struct Args {
    const KeyColumn* keys;
    const KeyColumn* bounds;
    u32 key_count;
    u32 bound_count;
    u64* partitions;
    u32* rows;
  };

  static HR_DEVICE void run(const Args& args, i64 row) {
    u32 low = 0;
    for (u32 high = args.bound_count; low < high;) {
      const u32 middle = low + ((high - low) / 2);
      if (sorts_before(args.bounds, middle, args.keys, row, args.key_count)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    const bool ties =
        low < args.bound_count && !sorts_before(args.keys, row, args.bounds, low, args.key_count);
    args.partitions[row] = (2 * low) + (ties ? 1 : 0);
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
HR_MAP_KERNEL(choose_ranges, ChooseRanges);
HR_MAP_KERNEL(find_partition_ends, FindPartitionEnds);

#ifndef __CUDACC__

namespace {

PartitionedRows order_by_partition(Workspace& workspace, Buffer partitions, Buffer rows,
                                   u32 count) {
  if (count > 1) {
    sort_pairs(workspace, partitions, rows, static_cast<int>(std::bit_width(count - 1)));
  }
  const Buffer ends = workspace.allocate_array<u32>(count);
  launch(workspace.stream(), find_partition_ends, count,
         {partitions.as<u64>(), static_cast<u32>(rows.size() / sizeof(u32)), ends.as<u32>()});
  return {rows, ends};
}

}  // namespace

PartitionedRows partition_rows(Workspace& workspace, const Chunk& chunk,
                               const std::vector<int>& keys, PartitionHash hash) {
  const Buffer key_views = workspace.upload(key_columns(chunk, keys));
  Buffer partitions = workspace.allocate_array<u64>(chunk.rows);
  Buffer rows = workspace.allocate_array<u32>(chunk.rows);
  launch(workspace.stream(), choose_partitions, chunk.rows,
         {key_views.as<KeyColumn>(), static_cast<u32>(keys.size()), hash, partitions.as<u64>(),
          rows.as<u32>()});
  return order_by_partition(workspace, std::move(partitions), std::move(rows), hash.count);
}

PartitionedRows partition_rows(Workspace& workspace, const Chunk& chunk,
                               const std::vector<SortKey>& keys, const Chunk& bounds) {
  std::vector<SortKey> bound_keys = keys;
  for (std::size_t i = 0; i < keys.size(); ++i) bound_keys[i].column = static_cast<int>(i);
  const Buffer key_views = workspace.upload(sort_columns(chunk, keys));
  const Buffer bound_views = workspace.upload(sort_columns(bounds, bound_keys));
  Buffer partitions = workspace.allocate_array<u64>(chunk.rows);
  Buffer rows = workspace.allocate_array<u32>(chunk.rows);
  const auto bound_count = static_cast<u32>(bounds.rows);
  launch(workspace.stream(), choose_ranges, chunk.rows,
         {key_views.as<KeyColumn>(), bound_views.as<KeyColumn>(), static_cast<u32>(keys.size()),
          bound_count, partitions.as<u64>(), rows.as<u32>()});
  return order_by_partition(workspace, std::move(partitions), std::move(rows),
                            (2 * bound_count) + 1);
}

std::size_t partition_reservation(i64 rows, std::size_t key_count, u32 partitions) {
  return sort_reservation(rows) + (2 * reserved_size(key_count * sizeof(KeyColumn))) +
         reserved_size(partitions * sizeof(u32));
}

#endif

}  // namespace headrace
