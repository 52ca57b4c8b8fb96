// Whole-array primitives: CUB on the GPU, and a plain loop on the host device.
#pragma once

#include "headrace/memory/workspace.hpp"

namespace headrace {

struct Selection {
  Buffer indexes;  // Ascending u32 values; only the first `count` are set.
  Buffer count;    // One u64.
};

// The positions of the nonzero bytes, of which there may be at most `most`.
Selection select_marked(Workspace& workspace, const Buffer& marks, i64 most);
std::size_t selection_reservation(i64 marks, i64 most);

// Replaces each u64 by the sum of those before it.
void exclusive_sum(Workspace& workspace, const Buffer& values);
// Covers the values too.
std::size_t sum_reservation(i64 values);

// Sorts u64 keys by their low `bits` bits, stably, and moves u32 values along with them.
// Either buffer may be replaced.
void sort_pairs(Workspace& workspace, Buffer& keys, Buffer& values, int bits);

}  // namespace headrace
