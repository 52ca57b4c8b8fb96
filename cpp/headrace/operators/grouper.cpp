#include "headrace/operators/grouper.hpp"

#include <algorithm>
#include <utility>

#include "headrace/column/string_view.hpp"
#include "headrace/compute/gather.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {
namespace {

// Rows may share their strings, through a dictionary or a selection, but each group gets a copy.
std::size_t string_bytes_per_row(const Chunk& chunk) {
  std::size_t bytes = 0;
  for (const Column& column : chunk.columns) {
    const Column& values = column.dictionary ? *column.dictionary : column;
    const std::size_t stored = std::max<std::size_t>(values.data.size() / sizeof(StringView), 1);
    std::size_t heap_bytes = 0;
    for (const Buffer& heap : values.heaps) heap_bytes += heap.size();
    bytes += heap_bytes / stored;
  }
  return bytes;
}

}  // namespace

Grouper::Grouper(Context& context, Workspace& workspace, Allowance& allowance,
                 const Aggregation& aggregation)
    : context_(context),
      workspace_(workspace),
      allowance_(allowance),
      aggregation_(aggregation),
      table_(aggregation, context.settings().hash_mask),
      may_fill_(aggregation.key_count > 0) {}

Task<> Grouper::start() {
  const Module* module = co_await context_.compile(table_.code().source);
  table_.prepare(workspace_, *module);
  planned_capacity_ =
      table_.first_capacity(std::min(context_.settings().chunk_bytes, allowance_.available() / 4));
  // Without keys there is a result even without rows.
  if (aggregation_.key_count == 0) co_await resize(planned_capacity_);
}

std::size_t Grouper::bytes_with(u64 slots) const {
  return (slots * table_.slot_bytes()) + table_.heap_bytes();
}

void Grouper::expect_groups(u64 groups, std::size_t string_bytes, bool may_fill) {
  may_fill_ = may_fill;
  plan_table(2 * groups, string_bytes);
}

void Grouper::plan_table(u64 capacity, std::size_t string_bytes) {
  const std::size_t wanted = bytes_with(capacity) + string_bytes + 1;
  const auto affordable = static_cast<u64>(u128{capacity} * allowance_.hold_up_to(wanted) / wanted);
  planned_capacity_ = std::clamp(affordable, table_.first_capacity(0), GroupTable::most_capacity);
}

Task<i64> Grouper::add(const Chunk& chunk) {
  if (table_.capacity() == 0) co_await resize(planned_capacity_);
  const std::size_t copied = may_fill_ && holds_strings() ? string_bytes_per_row(chunk) : 0;
  const auto most_rows = static_cast<i64>(
      copied == 0 ? max_chunk_rows
                  : (allowance_.available() / tuning::unseen_groups_divisor / copied) + 1);
  i64 taken = 0;
  while (taken < chunk.rows) {
    const i64 rows = make_room(std::min(chunk.rows - taken, most_rows));
    if (rows == 0) break;
    const Chunk part = chunk.slice(taken, rows);
    co_await accumulate(part);
    if (table_.needs_settling(status_)) co_await settle(part);
    // Without room for a second heap, the table fills up instead.
    if (table_.has_wasteful_heaps() &&
        (!may_fill_ || allowance_.try_hold(bytes() + table_.heap_bytes()))) {
      co_await compact_heaps();
    }
    table_.end_chunk(part);
    workspace_.release_reservation();
    is_overdrawn_ = !allowance_.try_hold(bytes());
    if (is_overdrawn_) allowance_.hold(bytes());
    taken += rows;
  }
  co_return taken;
}

// Returns how many of the rows are sure to fit. Growing takes the old table and the new at once.
// Most rows are usually not new groups, so only a modest share is set aside for them.
i64 Grouper::make_room(i64 rows) {
  if (!may_fill_) return rows;
  if (is_overdrawn_ && groups() > 0) return 0;
  const u64 capacity = assured_capacity_ = table_.capacity();
  const u64 enough = ((groups() + rows) * 100 / tuning::fullest_table_percent) + 2;
  if (enough > capacity) {
    const std::size_t modest =
        std::max(allowance_.available() / tuning::unseen_groups_divisor, bytes_with(4 * capacity));
    const std::size_t granted =
        allowance_.hold_up_to(std::min(bytes_with(2 * std::max(enough, 2 * capacity)), modest));
    const u64 affordable =
        (granted - std::min(granted, table_.heap_bytes())) / table_.slot_bytes() / 2;
    if (affordable > capacity) assured_capacity_ = std::min(affordable, GroupTable::most_capacity);
  }
  const auto room = static_cast<i64>(assured_capacity_ * tuning::fullest_table_percent / 100) -
                    static_cast<i64>(groups());
  const bool is_worthwhile = room >= std::min(rows, static_cast<i64>(assured_capacity_ / 16));
  return is_worthwhile ? std::min(rows, room) : 0;
}

u64 Grouper::next_capacity() {
  const u64 capacity = table_.capacity();
  if (may_fill_ && capacity == GroupTable::most_capacity) return capacity;
  const u64 wanted = table_.next_capacity(status_);
  if (!may_fill_ || wanted == capacity || wanted <= assured_capacity_) return wanted;
  if (allowance_.try_hold(bytes_with(capacity + wanted))) return wanted;
  return status_.deferred_rows > 0 ? std::max(capacity, assured_capacity_) : capacity;
}

Task<> Grouper::resize(u64 capacity) {
  co_await context_.reserve(workspace_, table_.reservation(capacity));
  table_.resize(workspace_, capacity);
}

Task<> Grouper::accumulate(const Chunk& chunk) {
  co_await context_.reserve(workspace_, reserved_size(chunk.rows));
  const Buffer deferred = workspace_.allocate(chunk.rows);
  for (bool retry = false;; retry = true) {
    table_.accumulate(workspace_, chunk, deferred, retry);
    status_ = co_await context_.read<GroupStatus>(workspace_, table_.status());
    table_.check_rows(status_);
    const bool is_done = status_.deferred_rows == 0;
    const u64 capacity = next_capacity();
    if (capacity != table_.capacity()) {
      co_await resize(capacity);
    } else if (!is_done) {
      table_.probe_further();
    }
    if (is_done) break;
  }
}

Task<u64> Grouper::reserve_heap(const StringPlan& plan) {
  u64 words = 0;
  if (!plan.heap_words.empty()) words = co_await context_.read<u64>(workspace_, plan.heap_words);
  co_await context_.reserve(workspace_, reserved_size((words + 1) * sizeof(u64)));
  co_return words;
}

Task<> Grouper::settle(const Chunk& chunk) {
  co_await context_.reserve(workspace_, table_.settling_reservation(chunk.rows));
  const StringPlan plan = table_.plan_settling(workspace_, chunk);
  const u64 words = co_await reserve_heap(plan);
  table_.settle(workspace_, chunk, plan, words);
  co_await context_.finish(workspace_);
}

Task<> Grouper::compact_heaps() {
  co_await context_.reserve(workspace_, table_.compacting_reservation());
  const StringPlan plan = table_.plan_compacting(workspace_);
  const u64 words = co_await reserve_heap(plan);
  table_.compact_heaps(workspace_, plan, words);
}

Task<Buffer> Grouper::list_groups() {
  const auto capacity = static_cast<i64>(table_.capacity());
  co_await context_.reserve(
      workspace_,
      reserved_size(capacity) + selection_reservation(capacity, static_cast<i64>(status_.groups)));
  co_return table_.list_groups(workspace_, status_.groups);
}

const GroupCode& Grouper::code_for(GroupOutput output) {
  if (output == GroupOutput::results) return table_.code();
  if (!partials_) partials_.emplace(aggregation_, output);
  return *partials_;
}

Task<> Grouper::drain(GroupOutput output, const ChunkSink& sink) {
  if (table_.capacity() == 0) co_return;
  const GroupCode& code = code_for(output);
  const Module* module = co_await context_.compile(code.source);

  const Buffer slots = co_await list_groups();
  const std::size_t row_bytes =
      row_bytes_of(code.output_types) + (table_.heap_bytes() / std::max<u64>(groups(), 1));
  const std::size_t step = rows_per_chunk(context_, row_bytes) * sizeof(u32);
  bool wanted = true;
  for (std::size_t start = 0; start < slots.size() && wanted; start += step) {
    const Buffer part = slots.slice(start, std::min(step, slots.size() - start));
    const auto rows = static_cast<i64>(part.size() / sizeof(u32));
    co_await context_.reserve(workspace_, columns_reservation(code.output_types, rows));
    Chunk chunk = table_.emit(workspace_, part, code, *module);
    const GroupStatus status = co_await context_.read<GroupStatus>(workspace_, table_.status());
    table_.check_results(status);
    wanted = co_await sink(std::move(chunk));
  }

  // The next groups are likely to be as many, so their table starts about as large.
  const u64 capacity = std::min(table_.capacity(), 2 * groups());
  const std::size_t string_bytes = table_.heap_bytes();
  table_.clear(workspace_);
  status_ = {};
  if (is_overdrawn_) allowance_.hold(0);
  is_overdrawn_ = false;
  plan_table(capacity, string_bytes);
}

Task<> Grouper::bypass(const Chunk& chunk, const ChunkSink& sink) {
  const GroupCode& code = code_for(GroupOutput::partials);
  const Module* module = co_await context_.compile(code.source);
  allowance_.hold(0);
  const i64 parts =
      divide_up(chunk.rows, rows_per_chunk(context_, row_bytes_of(code.output_types)));
  const i64 step = divide_up(chunk.rows, parts);
  for (i64 first = 0; first < chunk.rows; first += step) {
    const Chunk part = chunk.slice(first, std::min(step, chunk.rows - first));
    co_await context_.reserve(workspace_, columns_reservation(code.output_types, part.rows) +
                                              reserved_size(part.rows) +
                                              selection_reservation(part.rows, part.rows));
    Selection kept;
    Chunk groups = table_.rows_as_groups(workspace_, part, code, *module, kept);
    workspace_.release_reservation();
    const Buffer count = workspace_.download(kept.count);
    const GroupStatus status = co_await context_.read<GroupStatus>(workspace_, table_.status());
    table_.check_rows(status);
    table_.end_chunk(part);
    const i64 rows = *count.as<i64>();
    if (rows < part.rows) {
      groups = select_rows(workspace_, groups, kept.indexes.slice(0, rows * sizeof(u32)));
    }
    kept = {};
    co_await sink(std::move(groups));
  }
}

}  // namespace headrace
