// Stable multi-key ordering of a chunk's rows, without looking at them first.
#pragma once

#include <span>
#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/compute/primitives.hpp"
#include "headrace/compute/sort_key.hpp"

namespace headrace {

struct KeyColumn;
struct SortField;

// The u32 row numbers in sorted order: a radix sort on all of the keys' bits, or with strings a
// merge sort. For many rows, a `RadixOrder` is faster.
Buffer sorted_rows(Workspace& workspace, const Chunk& chunk, const std::vector<SortKey>& keys);
std::size_t sort_reservation(i64 rows);

// The rows of `chunk` that sort strictly before the last row of `bound`.
Selection select_before(Workspace& workspace, const Chunk& chunk, const Chunk& bound,
                        const std::vector<SortKey>& keys);

// The u32 numbers below `count`.
Buffer numbered_rows(Workspace& workspace, i64 count);

// Sorts u32 row numbers stably by comparing their keys. The buffer may be replaced.
void merge_sort(Workspace& workspace, const std::vector<KeyColumn>& keys, Buffer& rows);

inline constexpr std::size_t most_sort_fields = 8;

// Appends each row's fields, most significant first, to the `known_bits` low bits of its u64 in
// `words`, and sorts the words and rows by them. Either buffer may be replaced.
void sort_by_fields(Workspace& workspace, std::span<const SortField> fields, int known_bits,
                    Buffer& words, Buffer& rows);

}  // namespace headrace
