#include "headrace/compute/gather.hpp"

#include <map>
#include <set>

#include "headrace/device/kernel.hpp"

namespace headrace {
namespace {

struct CopyRows {
  struct Args {
    ColumnView source;
    std::size_t width;
    MutableColumnView target;
  };

  template <class T>
  static HR_DEVICE void move(const Args& args, i64 row, bool valid) {
    static_cast<T*>(args.target.values)[row] = valid ? args.source.at<T>(row) : T{};
  }

  static HR_DEVICE void run(const Args& args, i64 row) {
    const bool valid = args.source.is_valid(row);
    switch (args.width) {
      case 1: move<u8>(args, row, valid); break;
      case 2: move<u16>(args, row, valid); break;
      case 4: move<u32>(args, row, valid); break;
      case 8: move<u64>(args, row, valid); break;
      default: move<u128>(args, row, valid);
    }
    if (args.target.validity != nullptr) args.target.validity[row] = valid;
  }
};

struct ComposeSelections {
  struct Args {
    const u32* outer;
    const u32* inner;
    u32* composed;
  };

  static HR_DEVICE void run(const Args& args, i64 row) {
    const u32 index = args.outer[row];
    args.composed[row] = index == no_row ? no_row : args.inner[index];
  }
};

}  // namespace

HR_MAP_KERNEL(copy_rows_kernel, CopyRows);
HR_MAP_KERNEL(compose_selections, ComposeSelections);

#ifndef __CUDACC__

// Columns that shared a selection share the new one too.
Chunk select_rows(Workspace& workspace, const Chunk& chunk, const Buffer& indexes,
                  bool has_no_rows) {
  Chunk result{static_cast<i64>(indexes.size() / sizeof(u32))};
  if (result.rows == 0) return chunk.slice(0, 0);
  std::map<const u8*, Buffer> composed{{nullptr, indexes}};
  for (Column column : chunk.columns) {
    Buffer& selection = composed[column.selection.data()];
    if (selection.empty()) {
      selection = workspace.allocate(indexes.size());
      launch(workspace.stream(), compose_selections, result.rows,
             {indexes.as<u32>(), column.selection.as<u32>(), selection.as<u32>()});
    }
    column.size = result.rows;
    column.selection = selection;
    column.selects_nulls = column.selects_nulls || has_no_rows;
    result.columns.push_back(std::move(column));
  }
  return result;
}

std::size_t select_rows_reservation(const Chunk& chunk, i64 rows) {
  std::set<const u8*> selections;
  for (const Column& column : chunk.columns) selections.insert(column.selection.data());
  selections.erase(nullptr);
  return selections.size() * reserved_size(rows * sizeof(u32));
}

Column materialise(Workspace& workspace, const Column& column) {
  if (column.selection.empty()) return column;
  Column result{column.type, column.size};
  result.validity = workspace.allocate(column.is_nullable() ? column.size : 0);
  result.data = workspace.allocate(column.size * column.row_width());
  result.heaps = column.heaps;
  result.dictionary = column.dictionary;
  result.base = column.base;
  result.code_width = column.code_width;
  result.bounds = column.bounds;
  const ColumnView stored{column.data.data(), nullptr, column.validity.data(),
                          column.selection.as<u32>()};
  copy_rows(workspace.stream(), stored, column.row_width(), column.size, result.mutable_view());
  return result;
}

Chunk materialise(Workspace& workspace, const Chunk& chunk) {
  Chunk result{chunk.rows};
  for (const Column& column : chunk.columns)
    result.columns.push_back(materialise(workspace, column));
  return result;
}

void copy_rows(Stream& stream, ColumnView source, std::size_t width, i64 count,
               MutableColumnView target) {
  launch(stream, copy_rows_kernel, count, {source, width, target});
}

Column flatten(Workspace& workspace, const Column& column) {
  if (column.is_flat()) return column;
  Column result = allocate_column(workspace, column.type, column.size, column.is_nullable());
  copy_rows(workspace.stream(), column.view(), result.row_width(), column.size,
            result.mutable_view());
  result.heaps = column.string_heaps();
  result.bounds = column.bounds;
  return result;
}

void copy_into(Stream& stream, const Chunk& part, Chunk& whole, i64 first_row) {
  for (std::size_t i = 0; i < part.columns.size(); ++i) {
    const Column& from = part.columns[i];
    Column& to = whole.columns[i];
    const std::size_t width = to.row_width();
    copy_rows(stream, from.view(), width, part.rows,
              {to.data.data() + (first_row * width),
               to.validity.empty() ? nullptr : to.validity.data() + first_row});
    to.heaps.insert(to.heaps.end(), from.string_heaps().begin(), from.string_heaps().end());
  }
}

#endif

}  // namespace headrace
