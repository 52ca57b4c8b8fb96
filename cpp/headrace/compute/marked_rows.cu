#include "headrace/compute/marked_rows.hpp"

#include <algorithm>
#include <utility>

#include "headrace/device/kernel.hpp"

namespace headrace {
namespace {

// A block sums the counts of the blocks before it. A warp then takes the words that it marked, one
// for each lane at a time. It spreads their rows out in shared memory, so that however few or many
// there are, neighbouring lanes gather for neighbouring results.
struct ListMarkedRows {
  static constexpr u32 most_arrays = 8;
  struct Args {
    RowMarks marks;
    u64* count;
    bool unless_all;
    u32 arrays;
    const u32* sources[most_arrays];
    u32* targets[most_arrays];
  };

  static HR_DEVICE void write(const Args& args, u32 position, u32 row) {
    for (u32 i = 0; i < args.arrays; ++i) {
      args.targets[i][position] = args.sources[i] == nullptr ? row : args.sources[i][row];
    }
  }

#ifdef __CUDACC__
  static HR_DEVICE void run(const Args& args, i64 thread) {
    constexpr u32 round_rows = warp_lanes * warp_lanes;
    __shared__ u64 scratch[RowMarks::block_warps];
    __shared__ u16 staged[RowMarks::block_warps][round_rows];
    const RowMarks& marks = args.marks;
    u64 counts = 0;  // Of all blocks in the high half, and of the earlier ones in the low.
    for (u32 block = thread_index(); block < block_count(); block += map_threads) {
      const u64 count = marks.block_counts[block];
      counts += (count << 32) + (block < block_index() ? count : 0);
    }
    counts = block_exclusive_sum(counts, scratch).total;
    if (thread == 0) *args.count = counts >> 32;
    if (args.unless_all && counts >> 32 == marks.rows) return;

    const auto warp = static_cast<u32>(thread / warp_lanes);
    const u32 lane = lane_index();
    if (marks.warp_counts[warp] == 0) return;
    u32 position = static_cast<u32>(counts) +
                   warp_sum(lane < warp_index() ? marks.warp_counts[warp - 1 - lane] : 0);
    u16* offsets = staged[warp_index()];
    for (u32 first = marks.first_row(warp); first < marks.end_row(warp); first += round_rows) {
      const bool has_word = first + (lane * warp_lanes) < marks.end_row(warp);
      u32 word = has_word ? marks.words[(first / warp_lanes) + lane] : 0;
      const u32 through = warp_inclusive_sum<u32>(count_ones(word));
      const u32 found = shuffle_word(through, warp_lanes - 1);
      for (u32 slot = through - count_ones(word); word != 0; word &= word - 1) {
        offsets[slot++] = static_cast<u16>((lane * warp_lanes) + trailing_zeros(word));
      }
      sync_warp();
      for (u32 i = lane; i < found; i += warp_lanes) write(args, position + i, first + offsets[i]);
      sync_warp();
      position += found;
    }
  }
#else
  static void run(const Args& args, i64 thread) {
    if (thread != 0) return;
    const RowMarks& marks = args.marks;
    *args.count = 0;
    for (u32 block = 0; marks.first_row(block * RowMarks::block_warps) < marks.rows; ++block) {
      *args.count += marks.block_counts[block];
    }
    if (args.unless_all && *args.count == marks.rows) return;
    u32 position = 0;
    for (u32 first = 0; first < marks.rows; first += warp_lanes) {
      for (u32 word = marks.words[first / warp_lanes]; word != 0; word &= word - 1) {
        write(args, position++, first + trailing_zeros(word));
      }
    }
  }
#endif
};

}  // namespace

HR_MAP_KERNEL(list_marked_rows, ListMarkedRows);

#ifndef __CUDACC__

namespace {

// Enough to fill the device a few times, and few enough for each to sum the others' counts.
constexpr i64 most_blocks = 2048;
constexpr i64 block_step_rows = RowMarks::block_warps * RowBatch::step_rows;

i64 steps_for(i64 rows) { return divide_up(std::max<i64>(rows, 1), most_blocks * block_step_rows); }
i64 blocks_for(i64 rows) { return divide_up(rows, steps_for(rows) * block_step_rows); }

std::size_t bytes_for(i64 rows) {
  const i64 words = round_up<i64>(rows, RowBatch::step_rows) / warp_lanes;
  return sizeof(u64) + (sizeof(u32) * (words + (blocks_for(rows) * (RowMarks::block_warps + 1))));
}

std::map<const u8*, Buffer> selections_of(const Chunk& chunk) {
  std::map<const u8*, Buffer> selections;
  for (const Column& column : chunk.columns) selections[column.selection.data()] = column.selection;
  return selections;
}

}  // namespace

std::size_t MarkedRows::reservation(i64 rows) { return reserved_size(bytes_for(rows)); }

MarkedRows::MarkedRows(Workspace& workspace, i64 rows)
    : blocks_(blocks_for(rows)), memory_(workspace.allocate(bytes_for(rows))) {
  expect(rows > 0, "there are rows to mark");
  marks_.block_counts = memory_.as<u32>() + (sizeof(u64) / sizeof(u32));
  marks_.warp_counts = marks_.block_counts + blocks_;
  marks_.words = marks_.warp_counts + (blocks_ * RowMarks::block_warps);
  marks_.rows = static_cast<u32>(rows);
  marks_.steps = static_cast<u32>(steps_for(rows));
}

std::vector<Buffer> MarkedRows::list(Workspace& workspace, const std::vector<Buffer>& arrays,
                                     bool unless_all, std::optional<i64> most_marked) const {
  std::vector<Buffer> lists;
  do {
    ListMarkedRows::Args args{marks_, memory_.as<u64>(), unless_all, 0, {}, {}};
    for (; lists.size() < arrays.size() && args.arrays < ListMarkedRows::most_arrays;
         ++args.arrays) {
      args.sources[args.arrays] = arrays[lists.size()].as<u32>();
      lists.push_back(workspace.allocate_array<u32>(most_marked.value_or(marks_.rows)));
      args.targets[args.arrays] = lists.back().as<u32>();
    }
    launch(workspace.stream(), list_marked_rows, threads(), args);
  } while (lists.size() < arrays.size());
  return lists;
}

std::size_t KeptRows::reservation(const Chunk& chunk) {
  return selections_of(chunk).size() * reserved_size(chunk.rows * sizeof(u32));
}

KeptRows::KeptRows(Workspace& workspace, const MarkedRows& marked, Chunk chunk)
    : chunk_(std::move(chunk)), composed_(selections_of(chunk_)) {
  std::vector<Buffer> arrays;
  for (const auto& [address, selection] : composed_) arrays.push_back(selection);
  const std::vector<Buffer> lists = marked.list(workspace, arrays, true);
  auto next = lists.begin();
  for (auto& [address, selection] : composed_) selection = *next++;
}

Chunk KeptRows::take(i64 count) && {
  const std::map<const u8*, Buffer> composed = std::exchange(composed_, {});
  Chunk chunk = std::exchange(chunk_, {});
  if (count == 0) return {};
  if (count == chunk.rows) return chunk;
  chunk.rows = count;
  for (Column& column : chunk.columns) {
    column.size = count;
    column.selection = composed.at(column.selection.data()).slice(0, count * sizeof(u32));
  }
  return chunk;
}

#endif

}  // namespace headrace
