#include "headrace/operators/grouper.hpp"

#include <algorithm>
#include <utility>

#include "headrace/column/string_view.hpp"
#include "headrace/compute/gather.hpp"
#include "headrace/flow/meter.hpp"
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
      may_fill_(aggregation.key_count > 0),
      may_follow_runs_(table_.code().has_integer_key && !table_.code().picks_rows &&
                       aggregation.program.output(0).op == Instruction::Op::column) {}

Task<> Grouper::start() {
  const Module* module = co_await context_.compile(table_.code().source);
  table_.prepare(workspace_, *module);
  table_.number_rows_from(first_row_number(context_));
  planned_capacity_ =
      table_.first_capacity(std::min(context_.settings().chunk_bytes, allowance_.available() / 4));
  // Without keys there is a result even without rows.
  if (aggregation_.key_count == 0) co_await resize({planned_capacity_});
}

std::size_t Grouper::bytes_with(u64 slots) const {
  return (slots * table_.slot_bytes()) + table_.heap_bytes();
}

void Grouper::expect_groups(u64 groups, std::size_t string_bytes, bool may_fill) {
  may_fill_ = may_fill;
  may_follow_runs_ = false;
  plan_table(2 * groups, string_bytes);
}

// How many of these rows may have their strings copied at a time.
i64 Grouper::most_string_copies(const Chunk& chunk) const {
  const std::size_t copied = may_fill_ && holds_strings() ? string_bytes_per_row(chunk) : 0;
  return static_cast<i64>(
      copied == 0 ? max_chunk_rows
                  : (allowance_.available() / tuning::unseen_groups_divisor / copied) + 1);
}

void Grouper::hold_what_is_used() {
  workspace_.release_reservation();
  is_overdrawn_ = !allowance_.try_hold(bytes());
  if (is_overdrawn_) allowance_.hold(bytes());
}

Task<i64> Grouper::add(const Chunk& chunk) {
  if (table_.capacity() == 0) co_await resize({planned_capacity_});
  const i64 most_rows = most_string_copies(chunk);
  i64 taken = 0;
  while (taken < chunk.rows) {
    const i64 offered = std::min(chunk.rows - taken, most_rows);
    co_await grow_ahead(offered);
    const i64 rows = make_room(offered);
    if (rows == 0) break;
    const Chunk part = chunk.slice(taken, rows);
    co_await accumulate(part);
    if (status_.borrowing_groups > 0) co_await own_keys();
    if (table_.code().picks_rows) co_await settle(part);
    // Without room for a second heap, the table fills up instead.
    if (table_.has_wasteful_heaps() &&
        (!may_fill_ || allowance_.try_hold(bytes() + table_.arena_bytes()))) {
      co_await compact_heaps();
    }
    table_.end_chunk(part);
    hold_what_is_used();
    taken += rows;
  }
  co_return taken;
}

Task<> Grouper::accumulate(const Chunk& chunk) {
  std::optional<KeyRuns> runs;
  const Stretches stretches = co_await follow_runs(chunk, runs);
  co_await context_.reserve(workspace_,
                            table_.pass_reservation(chunk, chunk.rows, stretches.inner_runs));
  GroupPass pass = table_.start_pass(workspace_, chunk, chunk.rows);
  if (stretches.inner_runs > 0) {
    const Span span("sorted runs");
    table_.add_runs(workspace_, pass, *runs, stretches, status_);
  }

  const GroupStatus before = status_;
  const u64 groups_before = table_groups();
  for (;;) {
    table_.accumulate(workspace_, chunk, pass, status_);
    status_ = co_await context_.read<GroupStatus>(workspace_, table_.status());
    table_.check_rows(status_);
    if (status_.deferred_rows == 0) break;
    co_await grow_for_deferred(before);
  }

  // All of a first chunk's groups are new. The more rows each had, the fewer are still to come.
  const auto new_groups = static_cast<double>(table_groups() - groups_before);
  groups_per_row_ = new_groups / static_cast<double>(chunk.rows);
  if (before.groups == 0 && status_.kept_rows > 0) {
    groups_per_row_ *= new_groups / static_cast<double>(status_.kept_rows);
  }
}

Task<> Grouper::own_keys() {
  co_await context_.reserve(workspace_, reserved_size(status_.borrowed_words * sizeof(u64)));
  table_.own_keys(workspace_, status_);
  co_await context_.finish(workspace_);
}

Task<u64> Grouper::reserve_heap(const StringPlan& plan) {
  u64 words = 0;
  if (!plan.heap_words.empty()) words = co_await context_.read<u64>(workspace_, plan.heap_words);
  co_await context_.reserve(workspace_, reserved_size((words + 1) * sizeof(u64)));
  co_return words;
}

Task<> Grouper::settle(const Chunk& chunk) {
  if (table_.heap_bytes() > allowance_.available() / tuning::string_arena_divisor)
    table_.spare_memory();
  co_await context_.reserve(workspace_, table_.settling_reservation(chunk.rows));
  const StringPlan plan = table_.plan_settling(workspace_, chunk);
  const u64 words = co_await reserve_heap(plan);
  table_.settle(workspace_, chunk, plan, words);
  if (!plan.replaced.empty()) co_await store_replaced(plan.replaced);
  co_await context_.finish(workspace_);
}

Task<> Grouper::store_replaced(const Buffer& replaced) {
  ReplacedStrings& strings = table_.replaced_strings();
  co_await context_.reserve(workspace_, ReplacedStrings::storing_reservation);
  for (;;) {
    const Buffer missing = strings.store(workspace_, replaced);
    const u64 missing_bytes = co_await context_.read<u64>(workspace_, missing);
    if (missing_bytes == 0) co_return;
    co_await context_.reserve(workspace_, strings.growing_reservation(missing_bytes));
    strings.grow(workspace_, missing_bytes);
  }
}

Task<> Grouper::compact_heaps() {
  co_await context_.reserve(workspace_, table_.compacting_reservation());
  const StringPlan plan = table_.plan_compacting(workspace_);
  const u64 words = co_await reserve_heap(plan);
  table_.compact_heaps(workspace_, plan, words);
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

  const std::size_t row_bytes =
      row_bytes_of(code.output_types) + (table_.heap_bytes() / std::max<u64>(groups(), 1));
  const u64 step = rows_per_chunk(context_, row_bytes);
  bool wanted = true;
  for (const SlotArray& array : table_.arrays(status_)) {
    if (!wanted) break;
    co_await context_.reserve(workspace_, listing_reservation(array, code.slot_words));
    const Buffer list = list_groups(workspace_, array, code.slot_words);
    for (u64 first = 0; first < array.groups && wanted; first += step) {
      const auto rows = static_cast<i64>(std::min(step, array.groups - first));
      co_await context_.reserve(workspace_, columns_reservation(code.output_types, rows));
      Chunk chunk = table_.emit(workspace_, array, list, first, rows, code, *module);
      const GroupStatus status = co_await context_.read<GroupStatus>(workspace_, table_.status());
      table_.check_results(status);
      wanted = co_await sink(std::move(chunk));
    }
  }

  // The next groups are likely to be as many, so their table starts about as large.
  const u64 capacity = sorted_ranges_ ? 0 : std::min(slots(), 2 * groups());
  const std::size_t string_bytes = table_.heap_bytes();
  table_.clear(workspace_);
  status_ = {};
  groups_per_row_ = 0;
  sorted_ranges_.reset();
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
