#include "headrace/io/parquet/assembly.hpp"

#include <utility>

#include "headrace/compute/primitives.hpp"

namespace headrace::parquet {
namespace {

using Kind = NodeLayout::Kind;

i64 words_for(const FetchedColumn& leaf) { return (leaf.entries / RowSet::word_rows) + 1; }

}  // namespace

i64 Assembly::most_slots(const ShapeNode& node) const {
  return node.layout.depth == 0 ? rows_ : fetched_[node.leaf].entries;
}

// Its own arrays, and the offsets of those children that need them.
u64 Assembly::reservation_of(const ShapeNode& node) const {
  const auto slots = static_cast<u64>(most_slots(node)) + 1;
  u64 bytes = node.layout.kind == Kind::leaf ? 0 : reserved_size(slots * sizeof(u64));
  if (node.layout.kind == Kind::list) bytes += reserved_size(slots * sizeof(u32));
  for (const ShapeNode& child : node.children) {
    bytes += reservation_of(child);
    if (node.layout.kind == Kind::structure || child.layout.width == 0) {
      bytes += sum_reservation(most_slots(child) + 1);
    }
  }
  return bytes;
}

u64 Assembly::measuring_reservation() const {
  u64 bytes = reservation_of(shape_.root) + sum_reservation(rows_ + 1) + reserved_size(rows_);
  for (const FetchedColumn& leaf : fetched_) {
    const i64 words = words_for(leaf) * (leaf.levels.depth + 1);
    bytes += reserved_size((leaf.parts.size() + 1) * sizeof(LeafPart)) +
             selection_reservation(words, words) + sum_reservation(words);
  }
  return bytes;
}

void Assembly::mark_leaf(Workspace& workspace, std::size_t number) {
  const FetchedColumn& leaf = fetched_[number];
  const i64 word_count = words_for(leaf);
  const i64 all_words = word_count * (leaf.levels.depth + 1);
  std::vector<LeafPart> parts = leaf.parts;
  parts.push_back({static_cast<u32>(leaf.entries)});
  const Buffer parts_on_device = workspace.upload(parts);
  const Buffer words = workspace.allocate_array<u32>(all_words);
  const Buffer counts = workspace.allocate_array<u64>(all_words);
  scratch_.insert(scratch_.end(), {parts_on_device, words, counts});
  leaves_.push_back({leaf.repetitions.data(), leaf.definitions.data(),
                     static_cast<u32>(leaf.entries), parts_on_device.as<LeafPart>(),
                     static_cast<u32>(leaf.parts.size()), words.as<u32>(), counts.as<u64>(),
                     static_cast<u32>(word_count), leaf.levels});
  const LeafArgs args{leaves_.back(), wanted_, fault_};
  const auto mark = [&](i64 count) {
    launch(workspace.stream(), mark_slots_kernel, count, args);
    exclusive_sum(workspace, counts.slice(0, static_cast<u64>(count) * sizeof(u64)));
  };
  mark(word_count);
  launch(workspace.stream(), pick_rows_kernel, leaf.entries, args);
  mark(all_words);
}

std::size_t Assembly::measure_node(Workspace& workspace, const ShapeNode& node,
                                   const NodeArgs& parent, u32 field) {
  const Kind kind = node.layout.kind;
  const Kind parent_kind = parent.node.layout.kind;
  const auto slots = static_cast<u64>(most_slots(node));
  const auto array_if = [&](bool is_needed, u64 width) {
    return scratch_.emplace_back(workspace.allocate(is_needed ? (slots + 1) * width : 0));
  };
  const bool is_measured = parent_kind != Kind::list || node.layout.width == 0;
  const bool is_summed = is_measured && parent_kind != Kind::structure;
  const Buffer offsets = array_if(is_measured, sizeof(u64));
  if (is_summed) workspace.stream().fill(offsets.data(), 0, offsets.size());

  NodeArgs args{};
  args.leaf = leaves_[node.leaf];
  args.node = {node.layout,
               static_cast<u32>(slots),
               static_cast<u32>(node.children.size()),
               offsets.as<u64>(),
               array_if(kind != Kind::leaf, sizeof(u64)).as<u64>(),
               array_if(kind == Kind::list, sizeof(u32)).as<u32>()};
  args.parent = parent.node;
  args.parent_leaf = parent.leaf;
  args.field = field;
  args.values = values_[node.leaf].view();
  args.validity = parent_kind == Kind::leaf ? validity_.data() : nullptr;
  args.fault = fault_;
  const std::size_t place = nodes_.size();
  nodes_.push_back(args);

  for (u32 i = 0; i < node.children.size(); ++i) {
    const std::size_t child = measure_node(workspace, node.children[i], args, i);
    args.item = nodes_[child].node;
  }
  if (kind == Kind::list) launch(workspace.stream(), open_lists_kernel, args.leaf.entries, args);
  if (is_measured) launch(workspace.stream(), measure_slots_kernel, args.leaf.entries, args);
  if (is_summed) exclusive_sum(workspace, offsets);
  if (parent_kind == Kind::leaf) {
    seen_heap_bytes_ = workspace.download(offsets.slice(slots * sizeof(u64), sizeof(u64)));
  }
  return place;
}

void Assembly::measure(Workspace& workspace, std::vector<Column> values, FaultTarget fault) {
  values_ = std::move(values);
  fault_ = fault;
  if (shape_.root.layout.valid_level > 0) validity_ = workspace.allocate_array<u8>(rows_);
  for (std::size_t leaf = 0; leaf < fetched_.size(); ++leaf) mark_leaf(workspace, leaf);
  measure_node(workspace, shape_.root, {}, 0);
}

u64 Assembly::writing_reservation() const {
  return reserved_size(heap_bytes()) + reserved_size(static_cast<u64>(rows_) * sizeof(StringView));
}

Column Assembly::write(Workspace& workspace, const DataType& type) {
  const Buffer heap = workspace.allocate(heap_bytes());
  Column column{type, rows_, validity_, workspace.allocate_array<StringView>(rows_)};
  if (!heap.empty()) column.heaps.push_back(heap);
  for (NodeArgs& args : nodes_) {
    args.heap = heap.data();
    launch(workspace.stream(), place_slots_kernel, args.leaf.entries, args);
  }
  launch(workspace.stream(), view_values_kernel, rows_,
         {nodes_.front().node.offsets, heap.data(), column.data.as<StringView>()});
  return column;
}

}  // namespace headrace::parquet
