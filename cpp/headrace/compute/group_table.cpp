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
constexpr std::size_t first_table_bytes = std::size_t{1} << 20;
// A small table may grow by a large factor, which saves passes over the deferred rows.
constexpr std::size_t small_table_bytes = std::size_t{256} << 20;
constexpr u64 most_growth = 16;

StringPlan plan_for_threads(Workspace& workspace, u64 threads) {
  StringPlan plan{.offsets = workspace.allocate((threads + 1) * sizeof(u64))};
  plan.heap_words = plan.offsets.slice(threads * sizeof(u64), sizeof(u64));
  workspace.stream().fill(plan.heap_words.data(), 0, sizeof(u64));
  return plan;
}

// Never empty, since a kernel takes a null heap for a dry run.
Buffer allocate_heap(Workspace& workspace, u64 words) {
  return workspace.allocate(std::max<u64>(words, 1) * sizeof(u64));
}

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
  heap_bytes_ = compacted_heap_bytes_ = 0;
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

void GroupTable::launch_settle(Workspace& workspace, const Chunk& chunk, const StringPlan& plan,
                               u8* heap) {
  KernelArguments()
      .add(slots())
      .add(plan.slot_of_row.data())
      .add(heap)
      .add(plan.offsets.data())
      .add(inputs(chunk))
      .launch(workspace.stream(), map_kernel_of(*module_, "settle_groups"), chunk.rows);
}

std::size_t GroupTable::settling_reservation(i64 rows) const {
  return reserved_size(rows * sizeof(u32)) + (code_.holds_strings ? sum_reservation(rows + 1) : 0);
}

StringPlan GroupTable::plan_settling(Workspace& workspace, const Chunk& chunk) {
  StringPlan plan = code_.holds_strings ? plan_for_threads(workspace, chunk.rows) : StringPlan{};
  plan.slot_of_row = workspace.allocate_array<u32>(chunk.rows);
  launch_settle(workspace, chunk, plan, nullptr);
  if (code_.holds_strings) exclusive_sum(workspace, plan.offsets);
  return plan;
}

void GroupTable::settle(Workspace& workspace, const Chunk& chunk, const StringPlan& plan,
                        u64 heap_words) {
  const Buffer heap = allocate_heap(workspace, heap_words);
  if (heap_words > 0) {
    heaps_.push_back(heap);
    heap_bytes_ += reserved_size(heap.size());
  }
  launch_settle(workspace, chunk, plan, heap.data());
  clear_status(workspace, offsetof(GroupStatus, borrowing_groups), offsetof(GroupStatus, fault));
}

bool GroupTable::has_wasteful_heaps() const {
  return code_.replaces_strings &&
         heap_bytes_ > (2 * compacted_heap_bytes_) + reservation(capacity_);
}

std::size_t GroupTable::compacting_reservation() const {
  return sum_reservation(static_cast<i64>(capacity_) + 1);
}

void GroupTable::launch_move(Workspace& workspace, const StringPlan& plan, u8* heap) {
  KernelArguments()
      .add(slots())
      .add(heap)
      .add(plan.offsets.data())
      .launch(workspace.stream(), map_kernel_of(*module_, "move_group_strings"),
              static_cast<i64>(capacity_));
}

StringPlan GroupTable::plan_compacting(Workspace& workspace) {
  StringPlan plan = plan_for_threads(workspace, capacity_);
  launch_move(workspace, plan, nullptr);
  exclusive_sum(workspace, plan.offsets);
  return plan;
}

void GroupTable::compact_heaps(Workspace& workspace, const StringPlan& plan, u64 heap_words) {
  const Buffer heap = allocate_heap(workspace, heap_words);
  launch_move(workspace, plan, heap.data());
  heaps_.assign(1, heap);
  heap_bytes_ = compacted_heap_bytes_ = heap.size();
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

Chunk GroupTable::rows_as_groups(Workspace& workspace, const Chunk& chunk,
                                 const GroupCode& partials, const Module& module, Selection& kept) {
  Chunk result{chunk.rows};
  for (const DataType& type : partials.output_types) {
    const int argument = partials.copied_arguments[result.columns.size()];
    result.columns.push_back(allocate_column(workspace, type, result.rows, true));
    if (holds_views(type)) result.columns.back().heaps = code_.rows.heaps_of(argument, chunk);
  }
  const Buffer marks = workspace.allocate(chunk.rows);
  KernelArguments()
      .add(marks.data())
      .add(inputs(chunk))
      .add_outputs(result.columns)
      .launch(workspace.stream(), map_kernel_of(module, "rows_as_groups"), chunk.rows);
  kept = select_marked(workspace, marks, chunk.rows);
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
