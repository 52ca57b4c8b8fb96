#include "headrace/io/write/nesting.hpp"

#include <utility>

#include "headrace/compute/primitives.hpp"

namespace headrace::writing {
namespace {

// Twice as many must fit 32 bits.
constexpr u64 most_slots = u64{1} << 30;

DataType item_type(const Column& parents, u32 field) {
  DataType type = parents.type.children[field];
  if (type.id == TypeId::decimal) type.precision = narrow_decimal_digits + 1;
  return type;
}

u32 fixed_width(const DataType& type) {
  return holds_views(type) ? 0 : static_cast<u32>(width_of(type));
}

Parents parents_of(const Column& column) {
  const bool is_struct = column.type.id == TypeId::structure;
  return {column.view(), static_cast<u32>(column.size),
          is_struct ? 0 : fixed_width(item_type(column, 0))};
}

Task<LevelledColumn> descend(Context& context, Workspace& workspace, const LevelledColumn& parent,
                             u32 field) {
  const bool is_list = parent.column.type.id != TypeId::structure;
  ItemCounts counts{{}, parent.column.size};
  if (is_list) counts = co_await count_items(context, workspace, parent.column, 1);
  co_await context.reserve(workspace, pick_reservation(parent.column, field, counts.total) +
                                          (2 * reserved_size(counts.total)) +
                                          reserved_size(parent.row_starts.size()));
  LevelledColumn child = parent;
  child.definitions = workspace.allocate(counts.total);
  child.max_definition += is_list ? 2 : 1;
  if (is_list) {
    child.repetitions = workspace.allocate(counts.total);
    child.max_repetition += 1;
    child.row_starts = counts.starts;
  }
  if (is_list && !parent.row_starts.empty()) {
    child.row_starts = workspace.allocate(parent.row_starts.size());
    launch(workspace.stream(), follow_rows_kernel,
           static_cast<i64>(child.row_starts.size() / sizeof(u64)),
           {parent.row_starts.as<u64>(), counts.starts.as<u64>(), child.row_starts.as<u64>()});
  }
  PickItems args{};
  args.parent_levels = {parent.definitions.data(), parent.repetitions.data()};
  args.levels = {child.definitions.data(), is_list ? child.repetitions.data() : nullptr};
  args.list_depth = child.max_repetition;
  child.column = pick_items(workspace, parent.column, counts, field, args);
  co_return child;
}

// NOLINTNEXTLINE(misc-no-recursion): types nest to a bounded depth.
Task<> add_leaves(Context& context, Workspace& workspace, LevelledColumn node,
                  std::vector<LevelledColumn>& leaves) {
  if (!is_nested(node.column.type)) {
    leaves.push_back(std::move(node));
    co_return;
  }
  for (u32 field = 0; field < node.column.type.children.size(); ++field) {
    LevelledColumn child = co_await descend(context, workspace, node, field);
    co_await add_leaves(context, workspace, std::move(child), leaves);
  }
}

}  // namespace

Task<ItemCounts> count_items(Context& context, Workspace& workspace, const Column& lists,
                             u32 least) {
  co_await context.reserve(workspace, sum_reservation(lists.size + 1));
  ItemCounts counts{workspace.allocate_array<u64>(lists.size + 1)};
  launch(workspace.stream(), count_items_kernel, lists.size + 1,
         {parents_of(lists), least, counts.starts.as<u64>()});
  exclusive_sum(workspace, counts.starts);
  workspace.release_reservation();
  const Buffer last = counts.starts.slice(lists.size * sizeof(u64), sizeof(u64));
  const u64 total = co_await context.read<u64>(workspace, last);
  if (total > most_slots) fail(ErrorKind::unsupported, "a row group has over 2^30 elements");
  counts.total = static_cast<i64>(total);
  co_return counts;
}

Column pick_items(Workspace& workspace, const Column& parents, const ItemCounts& counts, u32 field,
                  PickItems args) {
  Column items = allocate_column(workspace, item_type(parents, field), counts.total, true);
  items.heaps = parents.heaps;
  args.parents = parents_of(parents);
  args.starts = counts.starts.as<u64>();
  args.field = field;
  args.width = fixed_width(items.type);
  args.items = items.mutable_view();
  launch(workspace.stream(), pick_items_kernel, counts.total, args);
  return items;
}

std::size_t pick_reservation(const Column& parents, u32 field, i64 items) {
  return column_reservation(item_type(parents, field), items);
}

Task<std::vector<LevelledColumn>> shred(Context& context, Workspace& workspace,
                                        const Chunk& chunk) {
  if (std::cmp_greater(chunk.rows, most_slots)) {
    fail(ErrorKind::unsupported, "a row group has over 2^30 rows");
  }
  std::vector<LevelledColumn> leaves;
  for (const Column& column : chunk.columns) {
    LevelledColumn root{column, column.validity};
    co_await add_leaves(context, workspace, std::move(root), leaves);
  }
  co_return leaves;
}

}  // namespace headrace::writing
