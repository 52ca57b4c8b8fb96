#include "headrace/compute/gather.hpp"

#include "headrace/device/kernel.hpp"

namespace headrace {
namespace {

struct GatherRows {
  struct Args {
    ColumnView source;
    const u32* indexes;  // Null for every row in turn.
    std::size_t width;
    MutableColumnView target;
  };

  template <class T>
  static HR_DEVICE void move(const Args& args, i64 from, i64 to, bool valid) {
    static_cast<T*>(args.target.values)[to] = valid ? args.source.at<T>(from) : T{};
  }

  static HR_DEVICE void run(const Args& args, i64 to) {
    const i64 from = args.indexes == nullptr ? to : args.indexes[to];
    const bool valid = args.source.is_valid(from);
    if (args.target.validity != nullptr) args.target.validity[to] = valid;
    switch (args.width) {
      case 1: move<u8>(args, from, to, valid); break;
      case 2: move<u16>(args, from, to, valid); break;
      case 4: move<u32>(args, from, to, valid); break;
      case 8: move<u64>(args, from, to, valid); break;
      default: move<u128>(args, from, to, valid);
    }
  }
};

}  // namespace

HR_MAP_KERNEL(gather_rows, GatherRows);

#ifndef __CUDACC__

Column gather(Workspace& workspace, const Column& column, const Buffer& indexes, i64 count) {
  Column result = column;
  result.size = count;
  result.data = workspace.allocate(count * column.row_width());
  if (!column.validity.empty()) result.validity = workspace.allocate(count);
  const ColumnView rows{column.data.data(), nullptr, column.validity.data()};
  launch(workspace.stream(), gather_rows, count,
         {rows, indexes.as<u32>(), column.row_width(), result.mutable_view()});
  return result;
}

Chunk gather(Workspace& workspace, const Chunk& chunk, const Buffer& indexes, i64 count) {
  Chunk result{count};
  for (const Column& column : chunk.columns) {
    result.columns.push_back(gather(workspace, column, indexes, count));
  }
  return result;
}

void copy_rows(Stream& stream, ColumnView source, std::size_t width, i64 count,
               MutableColumnView target) {
  launch(stream, gather_rows, count, {source, nullptr, width, target});
}

Column flatten(Workspace& workspace, const Column& column) {
  if (!column.dictionary) return column;
  Column result = allocate_column(workspace, column.type, column.size, false);
  copy_rows(workspace.stream(), column.view(), result.row_width(), column.size,
            result.mutable_view());
  result.validity = column.validity;
  result.heaps = column.string_heaps();
  return result;
}

Column concatenate(Workspace& workspace, const std::vector<Chunk>& chunks, std::size_t column) {
  if (chunks.size() == 1) return flatten(workspace, chunks.front().columns[column]);
  i64 rows = 0;
  bool nullable = false;
  for (const Chunk& chunk : chunks) {
    rows += chunk.rows;
    nullable = nullable || !chunk.columns[column].validity.empty();
  }
  Column result = allocate_column(workspace, chunks.front().columns[column].type, rows, nullable);
  i64 offset = 0;
  for (const Chunk& chunk : chunks) {
    const Column& part = chunk.columns[column];
    const std::size_t width = result.row_width();
    copy_rows(workspace.stream(), part.view(), width, part.size,
              {result.data.data() + (offset * width),
               nullable ? result.validity.data() + offset : nullptr});
    result.heaps.insert(result.heaps.end(), part.string_heaps().begin(), part.string_heaps().end());
    offset += part.size;
  }
  return result;
}

#endif

}  // namespace headrace
