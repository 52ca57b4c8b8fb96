#include "headrace/compute/run_lists.hpp"

#include <utility>

#include "headrace/column/item_layout.hpp"
#include "headrace/column/nested_import.hpp"
#include "headrace/compute/key_columns.hpp"
#include "headrace/compute/last_at_most.hpp"
#include "headrace/compute/row/arena.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace {
namespace {

// In all these kernels but the last, a thread takes a row, so long runs cost no more than short.
struct MarkRunStarts {
  struct Args {
    const KeyColumn* keys;
    const KeyColumn* previous_keys;
    i64 previous_rows;
    u32 key_count;
    i64 rows;
    u8* marks;  // Either these are set,
    u32* last;  // or this is.
  };

  // From the end, so that few threads find a later start than those before them.
  static HR_DEVICE void run(const Args& args, i64 thread) {
    const i64 row = args.rows - 1 - thread;
    const i64 before = (row == 0 ? args.previous_rows : row) - 1;
    const KeyColumn* earlier = row == 0 ? args.previous_keys : args.keys;
    const bool starts =
        before < 0 || compare_rows(earlier, before, args.keys, row, args.key_count) != 0;
    if (args.marks != nullptr) {
      args.marks[row] = starts ? 1 : 0;
    } else if (starts) {
      atomic_raise(args.last, static_cast<u32>(row + 1));
    }
  }
};

struct MeasureItems {
  struct Args {
    ColumnView values;
    i64 rows;
    u64* sizes;
  };

  static HR_DEVICE void run(const Args& args, i64 row) {
    const bool valid = row < args.rows && args.values.is_valid(row);
    args.sizes[row] = item_entry_bytes + (valid ? args.values.at<StringView>(row).size : 0);
  }
};

// The lists lie one after another in the heap.
struct ListHeap {
  u8* bytes;
  const u64* offsets;  // Null if each item takes `stride` bytes.
  u32 stride;
  const u32* starts;
  i64 runs;
  i64 rows;

  [[nodiscard]] HR_DEVICE u64 offset(i64 row) const {
    return offsets == nullptr ? row * stride : offsets[row];
  }
  [[nodiscard]] HR_DEVICE i64 end_of(i64 run) const {
    return run + 1 < runs ? starts[run + 1] : rows;
  }
};

struct WriteFixedItems {
  struct Args {
    ColumnView values;
    u32 width;
    ListHeap heap;
  };

  // Only a Decimal can be narrower than its item.
  static HR_DEVICE void run(const Args& args, i64 row) {
    const bool valid = args.values.is_valid(row);
    const u8* value = static_cast<const u8*>(args.values.values) + (row * args.width);
    u8* item = args.heap.bytes + args.heap.offset(row);
    *item++ = valid ? 1 : 0;
    u8 byte = 0;
    for (u32 i = 0; i < args.width; ++i) item[i] = byte = valid ? value[i] : 0;
    for (u32 i = args.width; i + 1 < args.heap.stride; ++i) item[i] = byte >= 0x80 ? 0xff : 0;
  }
};

struct WriteTableItems {
  struct Args {
    ColumnView values;
    ListHeap heap;
  };

  static HR_DEVICE void run(const Args& args, i64 row) {
    const ListHeap& heap = args.heap;
    const i64 run = last_at_most(heap.starts, heap.runs, static_cast<u32>(row));
    const i64 first = heap.starts[run];
    u8* list = heap.bytes + heap.offsets[first];
    const u64 offset =
        heap.offsets[row] - heap.offsets[first] + ((heap.end_of(run) - row) * item_entry_bytes);
    const bool valid = args.values.is_valid(row);
    const u32 entry = static_cast<u32>(offset) | (valid ? 0 : null_item);
    copy_bytes(list + ((row - first) * item_entry_bytes), &entry, sizeof(entry));
    if (!valid) return;
    const auto& view = args.values.at<StringView>(row);
    row::copy_text(list + offset, {view.bytes(), view.size});
  }
};

// A thread takes a run.
struct ViewLists {
  struct Args {
    ListHeap heap;
    StringView* views;
    u32* too_large;
  };

  static HR_DEVICE void run(const Args& args, i64 run) {
    const u64 begin = args.heap.offset(args.heap.starts[run]);
    const u64 size = args.heap.offset(args.heap.end_of(run)) - begin;
    if (size > largest_nested_value) atomic_raise(args.too_large, 1U);
    args.views[run] = StringView::of(args.heap.bytes + begin, static_cast<u32>(size));
  }
};

}  // namespace

HR_MAP_KERNEL(mark_list_starts, MarkRunStarts);
HR_MAP_KERNEL(measure_items, MeasureItems);
HR_MAP_KERNEL(write_fixed_items, WriteFixedItems);
HR_MAP_KERNEL(write_table_items, WriteTableItems);
HR_MAP_KERNEL(view_lists, ViewLists);

#ifndef __CUDACC__

namespace {

Buffer upload_leading_keys(Workspace& workspace, const Chunk& chunk, int key_count) {
  std::vector<KeyColumn> keys;
  for (int i = 0; i < key_count && chunk.rows > 0; ++i)
    keys.push_back(key_column(chunk.columns[i]));
  return workspace.upload(keys);
}

void mark_starts(Workspace& workspace, const Chunk& chunk, const Chunk& previous, int key_count,
                 u8* marks, u32* last) {
  const Buffer keys = upload_leading_keys(workspace, chunk, key_count);
  const Buffer previous_keys = upload_leading_keys(workspace, previous, key_count);
  launch(workspace.stream(), mark_list_starts, chunk.rows,
         {keys.as<KeyColumn>(), previous_keys.as<KeyColumn>(), previous.rows,
          static_cast<u32>(key_count), chunk.rows, marks, last});
}

}  // namespace

Buffer find_last_run(Workspace& workspace, const Chunk& chunk, const Chunk& previous,
                     int key_count) {
  Buffer last = workspace.allocate_zeroed(sizeof(u32));
  mark_starts(workspace, chunk, previous, key_count, nullptr, last.as<u32>());
  return last;
}

std::size_t last_run_reservation(int key_count) {
  return reserved_size(sizeof(u32)) + (2 * reserved_size(key_count * sizeof(KeyColumn)));
}

Selection find_run_starts(Workspace& workspace, const Chunk& chunk, int key_count) {
  const Buffer marks = workspace.allocate(chunk.rows);
  mark_starts(workspace, chunk, {}, key_count, marks.data(), nullptr);
  return select_marked(workspace, marks, chunk.rows);
}

std::size_t run_starts_reservation(i64 rows, int key_count) {
  return last_run_reservation(key_count) + reserved_size(rows) + selection_reservation(rows, rows);
}

RunLists::RunLists(Workspace& workspace, Column values) : values_(std::move(values)) {
  if (!holds_views(values_.type)) return;
  offsets_ = workspace.allocate_array<u64>(values_.size + 1);
  launch(workspace.stream(), measure_items, values_.size + 1,
         {values_.view(), values_.size, offsets_.as<u64>()});
  exclusive_sum(workspace, offsets_);
  measured_ = workspace.download(offsets_.slice(values_.size * sizeof(u64), sizeof(u64)));
}

std::size_t RunLists::reservation(const Column& values) {
  return holds_views(values.type) ? sum_reservation(values.size + 1) : 0;
}

std::size_t RunLists::heap_bytes() const {
  return offsets_.empty() ? values_.size * (1 + item_width(values_.type)) : *measured_.as<u64>();
}

Column RunLists::collect(Workspace& workspace, const Buffer& starts,
                         const Buffer& too_large) const {
  const auto runs = static_cast<i64>(starts.size() / sizeof(u32));
  Column lists =
      allocate_column(workspace, {.id = TypeId::list, .children = {values_.type}}, runs, false);
  lists.heaps.push_back(workspace.allocate(heap_bytes()));
  const ListHeap heap{lists.heaps.front().data(),
                      offsets_.as<u64>(),
                      static_cast<u32>(1 + item_width(values_.type)),
                      starts.as<u32>(),
                      runs,
                      values_.size};
  if (offsets_.empty()) {
    launch(workspace.stream(), write_fixed_items, values_.size,
           {values_.view(), static_cast<u32>(width_of(values_.type)), heap});
  } else {
    launch(workspace.stream(), write_table_items, values_.size, {values_.view(), heap});
  }
  launch(workspace.stream(), view_lists, runs,
         {heap, lists.data.as<StringView>(), too_large.as<u32>()});
  return lists;
}

#endif

}  // namespace headrace
