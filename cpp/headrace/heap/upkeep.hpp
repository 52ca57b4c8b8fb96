// Kernels that read or rebuild the allocator's state while nothing else runs on the heap.
#pragma once

#include "headrace/heap/core/raw_view.hpp"
#include "headrace/heap/launch.hpp"

namespace headrace::heap::detail {

// Derives the bitmaps, which are all zeros, from the slot words and tags. A thread takes a block,
// and a warp half a word of each bitmap.
struct FillBitmaps {
  using Shared = NoShared;
  Blocks blocks;
  u32 bitmaps;

  HR_DEVICE void operator()(Shared& /*shared*/) const {
    const u32 block = grid_thread();
    const bool exists = block < blocks.count;
    const Kind kind = Kind::of(exists ? blocks.tags[block] : 0);
    const bool has_room = exists && kind.room_in(blocks.slots[block]) != 0;
    for (u32 which = 0; which < bitmaps; ++which) {
      const u32 members = ballot(exists && kind.type == (which + 1) / 2 &&
                                 (which == 0 || which % 2 == 1 || has_room));
      if (members != 0 && lane_index() == which % warp_lanes) {
        add(blocks.bitmap(which), block >> word_shift,
            u64{members} << ((block - lane_index()) % word_bits));
      }
    }
  }

  // Whoever first writes a word enters it in the summary above.
  static HR_DEVICE void add(const Bitmap& bitmap, u32 index, u64 bits) {
    for (u32 height = 0; atomic_or(bitmap.level(height) + index, bits) == 0; ++height) {
      if (bitmap.is_top(height)) return;
      bits = bit(index);
      index >>= word_shift;
    }
  }
};

// For each type, how many blocks hold each number of objects.
struct Fills {
  u32 blocks[most_types + 1][word_bits + 1];
  u64 refusals;  // It comes along to save a second copy to the host.
};

// A thread takes a heap block at a time, and a block of threads counts in shared memory first.
struct CountFills {
  using Shared = Fills;
  Blocks blocks;
  const u64* refusals;
  u32 types;
  Fills* fills;

  HR_DEVICE void operator()(Shared& shared) const {
    constexpr u32 bins = word_bits + 1;
    if (grid_thread() == 0) fills->refusals = *refusals;
    for (u32 i = thread_index(); i < (types + 1) * bins; i += tuning::pass_threads) {
      shared.blocks[i / bins][i % bins] = 0;
    }
    sync_block();
    for (u32 block = grid_thread(); block < blocks.count; block += grid_threads()) {
      const Kind kind = Kind::of(blocks.tags[block]);
      if (kind.type != 0) atomic_add(&shared.blocks[kind.type][ones_in(blocks.slots[block])], 1U);
    }
    sync_block();
    for (u32 i = thread_index(); i < (types + 1) * bins; i += tuning::pass_threads) {
      const u32 count = shared.blocks[i / bins][i % bins];
      if (count != 0) atomic_add(&fills->blocks[i / bins][i % bins], count);
    }
  }
};

struct AgendaCounts {
  u32 length;
  u32 free_blocks;  // When the pass began.
};

// The objects that a pass has yet to visit.
struct Agenda {
  Handle* firsts;  // Slot 0 of each listed block.
  u32* slots;      // Two words for each, so that a warp's part is a word of its own.
  AgendaCounts* counts;
};

// Lists the objects of some types. A warp takes a word of their allocated bitmaps at a time, and a
// block of threads reserves room in the list for all its warps at once.
struct ListObjects {
  static constexpr u32 warps = tuning::pass_threads / warp_lanes;
  struct Shared {
    u32 counts[warps];
    u32 free_blocks[warps];
    u32 start;
  };
  RawView heap;
  u32 types;  // A bit for each.
  Agenda agenda;
  AgendaCounts* next_counts;  // Cleared for the next pass, which saves that one a launch.

  HR_DEVICE void operator()(Shared& shared) const {
    if (grid_thread() == 0) *next_counts = {};
    const u32 index = grid_thread() / warp_lanes;
    u64 members = 0;
    const bool exists = index < Bitmap::words_in(heap.blocks.count, 0);
    for (u32 rest = types; rest != 0 && exists; rest &= rest - 1) {
      members |= heap.blocks.allocated(trailing_zeros(rest)).level(0)[index];
    }
    if (lane_index() == 0) {
      shared.counts[warp_index()] = ones_in(members);
      shared.free_blocks[warp_index()] = exists ? ones_in(heap.blocks.free().level(0)[index]) : 0;
    }
    sync_block();
    u32 before = 0;
    u32 total = 0;
    u32 free_blocks = 0;
    for (u32 warp = 0; warp < warps; ++warp) {
      before += warp < warp_index() ? shared.counts[warp] : 0;
      total += shared.counts[warp];
      free_blocks += shared.free_blocks[warp];
    }
    if (thread_index() == 0) atomic_add(&agenda.counts->free_blocks, free_blocks);
    if (total == 0) return;
    if (thread_index() == 0) shared.start = atomic_add(&agenda.counts->length, total);
    sync_block();
    for (u32 i = lane_index(); i < word_bits; i += warp_lanes) {
      if ((members & bit(i)) == 0) continue;
      const u32 block = (index * word_bits) + i;
      const u32 entry = shared.start + before + ones_in(members & low_bits(i));
      const u64 live = heap.blocks.slots[block];
      agenda.firsts[entry] = heap.handle(Kind::of(heap.blocks.tags[block]).type, block, 0);
      agenda.slots[2 * entry] = static_cast<u32>(live);
      agenda.slots[(2 * entry) + 1] = static_cast<u32>(live >> warp_lanes);
    }
  }
};

}  // namespace headrace::heap::detail
