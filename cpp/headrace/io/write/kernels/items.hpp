// Kernels that take nested values apart, a level at a time, and that weigh columns.
#pragma once

#include "headrace/column/column_view.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::writing {

struct Parents {
  ColumnView column;
  u32 count;
  u32 element_width;  // 0 unless they are lists of elements of a fixed width.
};

// A thread takes a list, and one more the end.
struct CountItems {
  Parents parents;
  u32 least;  // What a null or a shorter list counts as.
  u64* counts;
};
extern const Kernel<CountItems> count_items_kernel;

// Parquet's levels. A slot is a value, a null at any depth, or an empty list.
struct Levels {
  u8* definitions;  // Null if they are all 1.
  u8* repetitions;  // Null if they are all 0.
};

// A thread takes a slot of the child, so a long list costs no more than many short ones.
struct PickItems {
  Parents parents;
  const u64* starts;  // Of each list's slots. Null for a struct.
  u32 field;
  u32 width;  // Of an item, or 0 if it is a view.
  MutableColumnView items;
  Levels parent_levels;
  Levels levels;  // Those that are null are not written.
  u8 list_depth;
};
extern const Kernel<PickItems> pick_items_kernel;

// A thread takes a row, and follows its first slot from one level to the next.
struct FollowRows {
  const u64* row_starts;
  const u64* starts;
  u64* followed;
};
extern const Kernel<FollowRows> follow_rows_kernel;

// A thread takes every `threads`th row, and adds the bytes of its strings to the total.
struct WeighViews {
  ColumnView column;
  i64 rows;
  i64 threads;
  u64* total;
};
extern const Kernel<WeighViews> weigh_views_kernel;

// A thread takes a row, and writes its view as Arrow has it, for a single buffer of text.
struct WriteArrowViews {
  ColumnView column;
  u64* offsets;  // Without a target, they are set to the bytes that each row needs in the buffer.
  u32 rows;
  u8* views;
  u8* text;
};
extern const Kernel<WriteArrowViews> write_arrow_views_kernel;

}  // namespace headrace::writing
