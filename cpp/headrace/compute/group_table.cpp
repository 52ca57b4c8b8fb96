#include "headrace/compute/group_table.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "headrace/compute/generated/accumulate.hpp"

namespace headrace {
namespace {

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
  const std::size_t bytes = std::min(tuning::first_table_bytes, chunk_bytes);
  return std::max(tuning::least_group_slots, bytes / slot_bytes());
}

void GroupTable::prepare(Workspace& workspace, const Module& module) {
  module_ = &module;
  accumulate_ =
      module.resolve({"accumulate_groups", KernelCode::Shape::block, generated::accumulate_threads,
                      sizeof(generated::AccumulateShared), nullptr, nullptr});
  code_.rows.upload_literals(workspace);
  status_ = workspace.allocate_zeroed(sizeof(GroupStatus));
}

generated::GroupSlots GroupTable::slots() const {
  const u64 probes = std::clamp(capacity_ / tuning::slots_per_probe, tuning::least_probe_limit,
                                tuning::most_probe_limit);
  return {.words = words_.as<u64>(),
          .capacity = capacity_,
          .probe_limit = static_cast<u32>(std::min(probes * patience_, most_group_slots)),
          .is_direct = is_direct() ? 1U : 0U,
          .first_key = first_key_.value_or(0),
          .hash_mask = hash_mask_,
          .status = status_.as<GroupStatus>(),
          .borrowers = borrowers_.as<u32>()};
}

KernelArguments GroupTable::inputs(const Chunk& chunk, const u8* memos) const {
  return code_.rows.inputs(chunk, {&status_.as<GroupStatus>()->fault, rows_seen_}, memos);
}

void GroupTable::clear_status(Workspace& workspace, std::size_t begin, std::size_t end) {
  workspace.stream().fill(status_.data() + begin, 0, end - begin);
}

void GroupTable::move_in(Workspace& workspace, const Buffer& old_words) {
  KernelArguments()
      .add(slots())
      .add(old_words.data())
      .launch(workspace.stream(), map_kernel_of(*module_, "rehash_groups"),
              static_cast<i64>(old_words.size() / slot_bytes()));
}

void GroupTable::resize(Workspace& workspace, const TableShape& shape) {
  const Buffer old_words =
      std::exchange(words_, workspace.allocate_zeroed(shape.capacity * slot_bytes()));
  capacity_ = shape.capacity;
  first_key_ = shape.first_key;
  move_in(workspace, old_words);
}

void GroupTable::absorb_runs(Workspace& workspace) {
  for (const SlotArray& array : std::exchange(runs_, {})) move_in(workspace, array.words);
  run_slots_ = 0;
  clear_status(workspace, offsetof(GroupStatus, groups_in_runs), offsetof(GroupStatus, kept_rows));
}

void GroupTable::clear(Workspace& workspace) {
  words_ = {};
  first_key_.reset();
  runs_.clear();
  run_slots_ = 0;
  replaced_ = {};
  heaps_.clear();
  heap_bytes_ = compacted_heap_bytes_ = 0;
  capacity_ = 0;
  clear_status(workspace, 0, sizeof(GroupStatus));
}

// Without keys, no row is ever deferred.
std::size_t GroupTable::deferred_bytes(const Chunk& chunk) const {
  return aggregation_.key_count == 0 ? 0 : chunk.rows;
}

std::size_t GroupTable::pass_reservation(const Chunk& chunk, u64 new_groups, u64 inner_runs) const {
  return reserved_size(deferred_bytes(chunk) + code_.rows.memo_bytes(chunk)) +
         reservation(inner_runs) +
         (code_.key_strings > 0 ? reserved_size(new_groups * sizeof(u32)) : 0);
}

GroupPass GroupTable::start_pass(Workspace& workspace, const Chunk& chunk, u64 new_groups) {
  if (code_.key_strings > 0 && borrowers_.empty()) {
    borrowers_ = workspace.allocate(new_groups * sizeof(u32));
  }
  return {workspace.allocate_zeroed(deferred_bytes(chunk) + code_.rows.memo_bytes(chunk))};
}

void GroupTable::add_runs(Workspace& workspace, GroupPass& pass, const KeyRuns& runs,
                          const Stretches& stretches, const GroupStatus& status) {
  const Buffer words = workspace.allocate_zeroed(stretches.inner_runs * slot_bytes());
  runs_.push_back({words, status.groups_in_runs});
  run_slots_ += stretches.inner_runs;
  pass.runs = runs.number_inner_runs(workspace.stream(), stretches);
  pass.runs.words = words.as<u64>();
}

// As many copies of each state as leave room for the groups so far, and a few more.
generated::CacheShape GroupTable::cache_shape(u64 groups) const {
  u64 entries = groups == 0 ? tuning::first_cached_groups : groups + (groups / 4) + 1;
  if (aggregation_.key_count == 0) entries = 1;
  const u32 copy_words = (code_.state_end - code_.key_words) | 1;
  const auto entry_words = [&](u32 copies) {
    return (code_.key_words + 1 + (copies * copy_words)) | 1;
  };
  u32 copies = generated::accumulate_threads;
  while (copies > 1 && entries * entry_words(copies) > tuning::group_cache_words) copies /= 2;
  return {copies, copy_words, entry_words(copies),
          std::min(tuning::group_cache_words / entry_words(copies), tuning::most_cached_groups)};
}

void GroupTable::forget_deferred(Workspace& workspace) {
  clear_status(workspace, offsetof(GroupStatus, deferred_rows), offsetof(GroupStatus, fault));
}

void GroupTable::accumulate(Workspace& workspace, const Chunk& chunk, const GroupPass& pass,
                            const GroupStatus& status) {
  const bool retry = status.deferred_rows > 0;
  if (retry) forget_deferred(workspace);
  const i64 blocks = std::min<i64>(divide_up<i64>(chunk.rows, generated::accumulate_threads),
                                   i64{workspace.device().properties().multiprocessors} *
                                       tuning::resident_group_blocks(code_.state_end));
  KernelArguments()
      .add(generated::AccumulateWork{slots(), pass.runs, cache_shape(status.groups),
                                     pass.scratch.data(), static_cast<u32>(chunk.rows),
                                     retry ? 1U : 0U})
      .add(inputs(chunk, pass.scratch.data() + deferred_bytes(chunk)))
      .launch(workspace.stream(), accumulate_, blocks);
}

void GroupTable::own_keys(Workspace& workspace, const GroupStatus& status) {
  heaps_.push_back(allocate_heap(workspace, status.borrowed_words));
  heap_bytes_ += reserved_size(heaps_.back().size());
  headrace::own_keys(workspace.stream(),
                     {slots(), static_cast<u32>(status.borrowing_groups), code_.slot_words,
                      code_.key_strings, code_.state_end},
                     heaps_.back());
  clear_status(workspace, offsetof(GroupStatus, borrowing_groups), offsetof(GroupStatus, fault));
}

void GroupTable::end_chunk(const Chunk& chunk) {
  rows_seen_ += chunk.rows;
  borrowers_ = {};
}

void GroupTable::launch_settle(Workspace& workspace, const Chunk& chunk, const StringPlan& plan,
                               u8* heap) {
  KernelArguments()
      .add(slots())
      .add(plan.slot_of_row.data())
      .add(heap)
      .add(plan.offsets.data())
      .add(plan.replaced.data())
      .add(u64{code_.replaced_strings})
      .add(inputs(chunk))
      .launch(workspace.stream(), map_kernel_of(*module_, "settle_groups"), chunk.rows);
}

std::size_t GroupTable::replaced_list_bytes(i64 rows) const {
  return spares_memory_ ? rows * code_.replaced_strings * sizeof(u64*) : 0;
}

std::size_t GroupTable::settling_reservation(i64 rows) const {
  return reserved_size(rows * sizeof(u32)) + (code_.holds_strings ? sum_reservation(rows + 1) : 0) +
         reserved_size(replaced_list_bytes(rows));
}

StringPlan GroupTable::plan_settling(Workspace& workspace, const Chunk& chunk) {
  StringPlan plan = code_.holds_strings ? plan_for_threads(workspace, chunk.rows) : StringPlan{};
  plan.slot_of_row = workspace.allocate_array<u32>(chunk.rows);
  plan.replaced = workspace.allocate_zeroed(replaced_list_bytes(chunk.rows));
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
}

bool GroupTable::has_wasteful_heaps() const {
  return code_.replaced_strings > 0 &&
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

std::vector<SlotArray> GroupTable::arrays(const GroupStatus& status) const {
  // Without keys, a slot that no row has touched holds the aggregates of no rows.
  if (aggregation_.key_count == 0) return {{words_, 1}};
  std::vector<SlotArray> arrays{{words_, status.groups - status.groups_in_runs}};
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    const u64 end = i + 1 < runs_.size() ? runs_[i + 1].groups : status.groups_in_runs;
    arrays.push_back({runs_[i].words, end - runs_[i].groups});
  }
  std::erase_if(arrays, [](const SlotArray& array) { return array.groups == 0; });
  return arrays;
}

Chunk GroupTable::emit(Workspace& workspace, const SlotArray& array, const Buffer& list, u64 first,
                       i64 rows, const GroupCode& code, const Module& module) {
  std::vector<Buffer> heaps = heaps_;
  heaps.insert(heaps.end(), replaced_.heaps().begin(), replaced_.heaps().end());
  Chunk result{rows};
  for (const DataType& type : code.output_types) {
    result.columns.push_back(allocate_column(workspace, type, result.rows, true));
    if (holds_views(type)) result.columns.back().heaps = heaps;
  }
  KernelArguments()
      .add(array.words.data() + (list.empty() ? first * slot_bytes() : 0))
      .add(list.empty() ? nullptr : list.as<u32>() + first)
      .add(&status_.as<GroupStatus>()->fault)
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
