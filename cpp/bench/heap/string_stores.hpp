// Three stores of groups' strings: the engine's bump arena, the engine's object heaps, and a sort.
#pragma once

#include "bench/heap/string_rows.hpp"
#include "headrace/compute/primitives.hpp"
#include "headrace/compute/replaced_strings.hpp"

namespace headrace::bench {

using generated::HeapPlan;
using generated::StringHeap;

// The winners' strings go to the arena or, given a list, are left for the heaps.
struct Settle {
  StringRows rows;
  StringGroup* table;
  u64** replaced;
  HeapPlan plan{};

  HR_DEVICE void operator()(i64 index) const {
    plan.run(index, [&](StringHeap& arena) {
      StringGroup* group = rows.wins(index, table);
      if (group == nullptr) return;
      u64 view[2];
      rows.view(index, view);
      if (replaced == nullptr) arena.adopt(view);
      if (arena.is_dry_run()) return;
      *group = {group->ticket, rows.rank(index), group->flag, {view[0], view[1]}};
      if (replaced != nullptr) replaced[index] = &group->flag;
    });
  }
};

struct MoveToArena {
  StringGroup* table;
  HeapPlan plan{};

  HR_DEVICE void operator()(i64 index) const {
    plan.run(index, [&](StringHeap& arena) { arena.adopt(table[index].view); });
  }
};

// The kept strings and the chunk's rows, by group and then rank.
struct ListCandidates {
  StringRows rows;
  const StringGroup* table;
  u64* keys;
  u32* sources;

  HR_DEVICE void operator()(i64 index) const {
    const auto row = static_cast<u32>(index - rows.groups);
    keys[index] = index < rows.groups ? (index << 32) | table[index].rank
                                      : (u64{rows.group(row)} << 32) | rows.rank(row);
    sources[index] = static_cast<u32>(index);
  }
};

struct BorrowBest {
  StringRows rows;
  StringGroup* table;
  const u64* keys;
  const u32* sources;

  HR_DEVICE void operator()(i64 index) const {
    const u64 group = keys[index] >> 32;
    const bool is_best = index + 1 == rows.groups + rows.count || keys[index + 1] >> 32 != group;
    if (!is_best || sources[index] < rows.groups) return;
    table[group].rank = static_cast<u32>(keys[index]);
    rows.view(sources[index] - rows.groups, table[group].view);
  }
};

inline namespace HR_TARGET {

// A dry run of `work`, and then a real one into the buffer that is returned.
template <class Work>
Buffer fill_arena(Rig& rig, Workspace& workspace, u32 threads, Work work) {
  const Buffer offsets = workspace.allocate_zeroed((threads + 1) * sizeof(u64));
  work.plan = {nullptr, offsets.as<u64>()};
  rig.each(threads, work);
  exclusive_sum(workspace, offsets);
  const u64 words = rig.memory.download(offsets.as<u64>() + threads, 1)[0];
  Buffer arena = workspace.allocate_array<u64>(greater<i64>(words, 1));
  work.plan.memory = arena.as<u64>();
  rig.each(threads, work);
  return arena;
}

// It compacts by the engine's rule.
struct ArenaStore {
  std::vector<Buffer> arenas;
  std::size_t bytes = 0;
  std::size_t compacted_bytes = 0;

  void add(Rig& rig, Workspace& workspace, const StringRows& rows, StringGroup* table) {
    rig.each(rows.count, Elect{rows, table});
    arenas.push_back(fill_arena(rig, workspace, rows.count, Settle{rows, table, nullptr}));
    bytes += arenas.back().size();
    const bool is_wasteful = bytes > (2 * compacted_bytes) + (rows.groups * sizeof(StringGroup));
    if (rows.keep == Keep::first || !is_wasteful) return;
    arenas = {fill_arena(rig, workspace, rows.groups, MoveToArena{table})};
    bytes = compacted_bytes = arenas.back().size();
  }
};

// It makes the dry run too, as the engine must for keys and very long strings.
struct HeapStore {
  ReplacedStrings strings;

  void add(Rig& rig, Workspace& workspace, const StringRows& rows, StringGroup* table) {
    rig.each(rows.count, Elect{rows, table});
    const Buffer replaced = workspace.allocate_zeroed(rows.count * sizeof(u64*));
    fill_arena(rig, workspace, rows.count, Settle{rows, table, replaced.as<u64*>()});
    for (;;) {
      const Buffer missing = strings.store(workspace, replaced);
      const u64 bytes = rig.memory.download(missing.as<u64>(), 1)[0];
      if (bytes == 0) return;
      strings.grow(workspace, bytes);
    }
  }
};

struct SortingStore {
  Buffer strings;

  void add(Rig& rig, Workspace& workspace, const StringRows& rows, StringGroup* table) {
    {
      const u32 count = rows.groups + rows.count;
      Buffer keys = workspace.allocate_array<u64>(count);
      Buffer sources = workspace.allocate_array<u32>(count);
      rig.each(count, ListCandidates{rows, table, keys.as<u64>(), sources.as<u32>()});
      sort_pairs(workspace, keys, sources, 32 + std::bit_width(rows.groups - 1));
      rig.each(count, BorrowBest{rows, table, keys.as<u64>(), sources.as<u32>()});
    }
    strings = fill_arena(rig, workspace, rows.groups, MoveToArena{table});
  }
};

}  // namespace HR_TARGET
}  // namespace headrace::bench
