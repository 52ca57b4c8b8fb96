#include "headrace/compute/group_table.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "headrace/compute/generated/group_by.hpp"

namespace headrace {
namespace {

// Longer searches than this mean a crowded table. The longest run of slots grows with the table.
constexpr u64 least_probe_limit = 64;
constexpr u64 most_probe_limit = 512;
constexpr u64 slots_per_probe = 1 << 16;
constexpr u64 least_capacity = 16;
constexpr u64 most_capacity = generated::no_slot;
constexpr std::size_t first_table_bytes = std::size_t{1} << 20;
// A small table may grow by a large factor, which saves passes over the deferred rows.
constexpr std::size_t small_table_bytes = std::size_t{256} << 20;
constexpr u64 most_growth = 16;

}  // namespace

GroupTable::GroupTable(const Aggregation& aggregation, u64 hash_mask)
    : aggregation_(aggregation), code_(aggregation), hash_mask_(hash_mask) {}

std::size_t GroupTable::reservation(u64 capacity) const {
  return reserved_size(capacity * code_.slot_words * sizeof(u64));
}

u64 GroupTable::first_capacity(std::size_t chunk_bytes) const {
  if (aggregation_.key_count == 0) return 1;
  const std::size_t bytes = std::min(first_table_bytes, chunk_bytes);
  return std::max(least_capacity, bytes / (code_.slot_words * sizeof(u64)));
}

u64 GroupTable::next_capacity(const GroupStatus& status) const {
  const u64 tolerated_percent = status.deferred_rows > 0 ? 40 : 60;
  if (aggregation_.key_count == 0 || status.groups * 100 <= capacity_ * tolerated_percent) {
    return capacity_;
  }
  const u64 affordable = small_table_bytes / (code_.slot_words * sizeof(u64));
  const u64 hoped_for =
      std::min({(status.groups + status.deferred_rows) * 2, capacity_ * most_growth, affordable});
  if (capacity_ == most_capacity) {
    fail(ErrorKind::unsupported, "a group-by has more than ", status.groups, " groups");
  }
  return std::min(std::max(hoped_for, capacity_ * 2), most_capacity);
}

void GroupTable::prepare(Workspace& workspace, const Module& module) {
  module_ = &module;
  accumulate_ =
      module.resolve({"accumulate_groups", KernelCode::Shape::block, generated::accumulate_threads,
                      generated::group_cache_words * sizeof(u64), nullptr, nullptr});
  code_.rows.upload_literals(workspace);
  status_ = workspace.allocate_zeroed(sizeof(GroupStatus));
}

generated::GroupSlots GroupTable::slots() const {
  const u64 probes = std::clamp(capacity_ / slots_per_probe, least_probe_limit, most_probe_limit);
  return {words_.as<u64>(), capacity_, probes * patience_, hash_mask_, status_.as<GroupStatus>()};
}

KernelArguments GroupTable::inputs(const Chunk& chunk) const {
  return code_.rows.inputs(chunk, {&status_.as<GroupStatus>()->fault, rows_seen_});
}

void GroupTable::clear_status(Workspace& workspace, std::size_t begin, std::size_t end) {
  workspace.stream().fill(status_.data() + begin, 0, end - begin);
}

void GroupTable::resize(Workspace& workspace, u64 capacity) {
  const Buffer old_words =
      std::exchange(words_, workspace.allocate_zeroed(capacity * code_.slot_words * sizeof(u64)));
  const auto old_capacity = static_cast<i64>(std::exchange(capacity_, capacity));
  if (old_capacity == 0) return;
  KernelArguments()
      .add(slots())
      .add(old_words.data())
      .launch(workspace.stream(), map_kernel_of(*module_, "rehash_groups"), old_capacity);
}

void GroupTable::clear(Workspace& workspace) {
  words_ = {};
  heaps_.clear();
  heap_bytes_ = 0;
  capacity_ = 0;
  clear_status(workspace, 0, sizeof(GroupStatus));
}

void GroupTable::accumulate(Workspace& workspace, const Chunk& chunk, const Buffer& deferred,
                            bool retry) {
  if (retry) {
    clear_status(workspace, offsetof(GroupStatus, deferred_rows), offsetof(GroupStatus, fault));
  }
  const i64 blocks = std::min<i64>(divide_up<i64>(chunk.rows, generated::accumulate_threads),
                                   i64{workspace.device().properties().multiprocessors} *
                                       generated::resident_blocks(code_.state_end));
  struct Rows {
    u32 count;
    u32 only_deferred;
  };
  KernelArguments()
      .add(slots())
      .add(deferred.data())
      .add(Rows{static_cast<u32>(chunk.rows), retry ? 1U : 0U})
      .add(inputs(chunk))
      .launch(workspace.stream(), accumulate_, blocks);
}

bool GroupTable::needs_settling(const GroupStatus& status) const {
  return code_.picks_rows || status.borrowing_groups > 0;
}

void GroupTable::launch_settle(Workspace& workspace, const Chunk& chunk, const Buffer& slot_of_row,
                               u8* heap, u64* used) {
  KernelArguments()
      .add(slots())
      .add(slot_of_row.data())
      .add(generated::StringHeap{heap, used})
      .add(inputs(chunk))
      .launch(workspace.stream(), map_kernel_of(*module_, "settle_groups"), chunk.rows);
}

Buffer GroupTable::plan_settling(Workspace& workspace, const Chunk& chunk) {
  Buffer slot_of_row = workspace.allocate_array<u32>(chunk.rows);
  launch_settle(workspace, chunk, slot_of_row, nullptr, &status_.as<GroupStatus>()->heap_bytes);
  return slot_of_row;
}

void GroupTable::settle(Workspace& workspace, const Chunk& chunk, const Buffer& slot_of_row,
                        u64 heap_bytes) {
  const Buffer heap = workspace.allocate(std::max<u64>(heap_bytes, 1));
  if (heap_bytes > 0) heaps_.push_back(heap);
  heap_bytes_ += heap_bytes;
  launch_settle(workspace, chunk, slot_of_row, heap.data(),
                &status_.as<GroupStatus>()->heap_cursor);
  clear_status(workspace, offsetof(GroupStatus, borrowing_groups), offsetof(GroupStatus, fault));
}

Buffer GroupTable::list_groups(Workspace& workspace, u64 groups) {
  // Without keys, a slot that no row has touched holds the aggregates of no rows.
  if (aggregation_.key_count == 0) return workspace.allocate_zeroed(sizeof(u32));
  if (groups == 0) return {};
  const Buffer occupied = workspace.allocate(capacity_);
  KernelArguments()
      .add(slots())
      .add(occupied.data())
      .launch(workspace.stream(), map_kernel_of(*module_, "mark_groups"),
              static_cast<i64>(capacity_));
  return select_marked(workspace, occupied, static_cast<i64>(groups)).indexes;
}

Chunk GroupTable::emit(Workspace& workspace, const Buffer& slot_indexes, const GroupCode& code,
                       const Module& module) {
  Chunk result{static_cast<i64>(slot_indexes.size() / sizeof(u32))};
  for (const DataType& type : code.output_types) {
    result.columns.push_back(allocate_column(workspace, type, result.rows, true));
    if (holds_views(type)) result.columns.back().heaps = heaps_;
  }
  KernelArguments()
      .add(slots())
      .add(slot_indexes.data())
      .add_outputs(result.columns)
      .launch(workspace.stream(), map_kernel_of(module, "emit_groups"), result.rows);
  return result;
}

void GroupTable::check_results(const GroupStatus& status) const {
  if (status.fault == 0) return;
  const Aggregate& aggregate =
      aggregation_.aggregates.at(status.fault - 1 - aggregation_.key_count);
  const Failure failure = aggregate.failure.value_or(Failure{});
  throw Error(failure.kind, failure.message);
}

}  // namespace headrace
