#include "headrace/compute/primitives.hpp"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "headrace/compute/cub_calls.hpp"

namespace headrace {
namespace {

// CUB's scans keep a few words for each tile.
std::size_t scratch_for(i64 items) { return reserved_size((items / 64) + 2048); }

}  // namespace

Selection select_marked(Workspace& workspace, const Buffer& marks, i64 most) {
  Selection selection{workspace.allocate_array<u32>(most), workspace.allocate(sizeof(u64))};
  const u8* flags = marks.data();
  const std::size_t size = marks.size();
  auto* indexes = selection.indexes.as<u32>();
  auto* count = selection.count.as<u64>();
  run_primitive(
      workspace,
      [=] {
        *count = 0;
        for (std::size_t i = 0; i < size; ++i) {
          if (flags[i] != 0) indexes[(*count)++] = static_cast<u32>(i);
        }
      },
      HR_ON_GPU(cub_select(scratch, flags, size, indexes, count)));
  return selection;
}

std::size_t selection_reservation(i64 marks, i64 most) {
  return reserved_size(most * sizeof(u32)) + scratch_for(marks);
}

std::size_t sum_reservation(i64 values) {
  return reserved_size(values * sizeof(u64)) + scratch_for(values);
}

void exclusive_sum(Workspace& workspace, const Buffer& values) {
  auto* first = values.as<u64>();
  const std::size_t size = values.size() / sizeof(u64);
  run_primitive(
      workspace,
      [=] {
        u64 sum = 0;
        for (std::size_t i = 0; i < size; ++i) sum += std::exchange(first[i], sum);
      },
      HR_ON_GPU(cub_exclusive_sum(scratch, first, size)));
}

void sort_pairs(Workspace& workspace, Buffer& keys, Buffer& values, int bits) {
  const std::size_t size = keys.size() / sizeof(u64);
  Buffer other_keys = workspace.allocate(keys.size());
  Buffer other_values = workspace.allocate(values.size());
  const SortBuffers buffers{keys.as<u64>(), other_keys.as<u64>(), values.as<u32>(),
                            other_values.as<u32>()};
  bool swapped = false;
  run_primitive(
      workspace,
      [=] {
        const u64 mask = ~u64{0} >> (64 - bits);
        std::vector<std::pair<u64, u32>> pairs(size);
        for (std::size_t i = 0; i < size; ++i) pairs[i] = {buffers.keys[i], buffers.values[i]};
        std::ranges::stable_sort(pairs, {}, [mask](const auto& pair) { return pair.first & mask; });
        for (std::size_t i = 0; i < size; ++i)
          std::tie(buffers.keys[i], buffers.values[i]) = pairs[i];
      },
      HR_ON_GPU(cub_sort_pairs(scratch, buffers, size, bits, swapped)));
  if (!swapped) return;
  keys = std::move(other_keys);
  values = std::move(other_values);
}

}  // namespace headrace
