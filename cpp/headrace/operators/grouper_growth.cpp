// How a Grouper sizes its table, and chooses between hashing, direct slots and runs of sorted keys.
#include <algorithm>

#include "headrace/compute/generated/tuning.hpp"
#include "headrace/flow/meter.hpp"
#include "headrace/operators/grouper.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {

void Grouper::plan_table(u64 capacity, std::size_t string_bytes) {
  const std::size_t wanted = bytes_with(capacity) + string_bytes + 1;
  const auto affordable = static_cast<u64>(u128{capacity} * allowance_.hold_up_to(wanted) / wanted);
  planned_capacity_ = std::clamp(affordable, table_.first_capacity(0), most_group_slots);
}

// Returns how many of the rows are sure to fit a hashed table, which any other may have to become.
// Growing takes the old table and the new at once. Most rows are usually not new groups, so only a
// fair share is set aside for them.
i64 Grouper::make_room(i64 rows) {
  if (!may_fill_) return rows;
  if (is_overdrawn_ && groups() > 0) return 0;
  const bool is_hashed = !table_.is_direct() && table_.run_slots() == 0;
  assured_capacity_ = is_hashed ? table_.capacity() : 0;
  const u64 enough = ((groups() + rows) * 100 / tuning::fullest_table_percent) + 2;
  if (enough > assured_capacity_) {
    const std::size_t sharers = std::min(allowance_.holders(), tuning::unseen_groups_divisor);
    const std::size_t share = std::max(allowance_.available() / sharers, bytes_with(4 * slots()));
    const std::size_t granted =
        allowance_.hold_up_to(std::min(bytes_with(2 * std::max(enough, 2 * slots())), share));
    const u64 in_all = (granted - std::min(granted, table_.heap_bytes())) / table_.slot_bytes();
    const u64 affordable = std::min(in_all / 2, in_all - std::min(in_all, slots()));
    assured_capacity_ = std::max(assured_capacity_, std::min(affordable, most_group_slots));
  }
  const auto room = static_cast<i64>(assured_capacity_ * tuning::fullest_table_percent / 100) -
                    static_cast<i64>(groups());
  const bool is_worthwhile = room >= std::min(rows, static_cast<i64>(assured_capacity_ / 16));
  return is_worthwhile ? std::min(rows, room) : 0;
}

Task<> Grouper::resize(TableShape shape) {
  co_await context_.reserve(workspace_, table_.reservation(shape.capacity));
  const Span span(shape.first_key ? "direct table" : "hashed table");
  table_.resize(workspace_, shape);
}

// A new table for this many groups, if the allowance has room for it beside the old one.
std::optional<TableShape> Grouper::affordable_shape(u64 groups, bool may_be_direct) {
  const auto try_hold = [&](const TableShape& shape) {
    return allowance_.try_hold(bytes_with(slots() + shape.capacity));
  };
  if (may_be_direct && may_fill_ && !sorted_ranges_) {
    const std::optional<TableShape> direct = direct_shape(status_, groups, table_.is_direct());
    if (direct && try_hold(*direct)) return direct;
  }
  const TableShape hashed = hashed_shape(groups);
  const bool is_assured = hashed.capacity <= assured_capacity_;
  return !may_fill_ || is_assured || try_hold(hashed) ? std::optional(hashed) : std::nullopt;
}

// Saves the rows a second pass, if they bring new groups as the last ones did.
Task<> Grouper::grow_ahead(i64 rows) {
  assured_capacity_ = 0;
  if (aggregation_.key_count == 0 || table_.is_direct() || is_overdrawn_) co_return;
  const u64 groups = table_groups() + static_cast<u64>(groups_per_row_ * static_cast<double>(rows));
  const u64 capacity = table_.capacity();
  if (groups * 100 <= capacity * tuning::crowded_table_percent) co_return;
  if (capacity == most_group_slots) co_return;
  const u64 doubled = 2 * capacity * tuning::grown_table_percent / 100;
  const std::optional<TableShape> shape = affordable_shape(std::max(groups, doubled), true);
  if (shape) co_await resize(*shape);
}

Task<> Grouper::grow_for_deferred(const GroupStatus& before) {
  const u64 capacity = table_.capacity();
  u64 groups = table_groups() + std::min(groups_to_come(before, status_), status_.deferred_rows);
  bool may_grow = table_.is_direct();
  if (!may_grow) {
    may_grow = aggregation_.key_count > 0 && capacity < most_group_slots &&
               table_groups() * 100 > capacity * tuning::grown_table_percent;
    groups = std::max(groups, 2 * capacity * tuning::grown_table_percent / 100);
  }
  if (!may_fill_ && table_groups() * 100 > most_group_slots * tuning::fullest_table_percent) {
    fail(ErrorKind::unsupported, "a group-by has more than ", table_groups(), " groups");
  }
  std::optional<TableShape> shape;
  if (may_grow) shape = affordable_shape(groups, true);
  if (may_grow && !shape && (table_.is_direct() || assured_capacity_ > capacity)) {
    shape = TableShape{assured_capacity_};
  }
  if (shape) {
    co_await resize(*shape);
  } else {
    table_.probe_further();
  }
}

// Returns no stretches unless the chunk's runs get slots of their own. The keys are first looked at
// when they might outgrow the first table, and never again once they have disappointed.
Task<Stretches> Grouper::follow_runs(const Chunk& chunk, std::optional<KeyRuns>& runs) {
  if (table_.is_direct()) may_follow_runs_ = false;
  const bool is_small = groups() + chunk.rows <= table_.capacity() / 2;
  if (!may_follow_runs_ || (!sorted_ranges_ && is_small)) co_return Stretches{};

  co_await context_.reserve(workspace_, KeyRuns::reservation(chunk.rows));
  runs.emplace(workspace_, chunk.columns[aggregation_.program.output(0).column]);
  const KeySurvey survey = co_await context_.read<KeySurvey>(workspace_, runs->survey());
  const std::optional<Stretches> stretches = stretches_of(survey);
  if (stretches && can_follow(*stretches)) co_return *stretches;

  runs.reset();
  may_follow_runs_ = false;
  sorted_ranges_.reset();
  if (table_.run_slots() == 0) co_return Stretches{};
  co_await resize(affordable_shape(groups(), false).value_or(TableShape{assured_capacity_}));
  table_.absorb_runs(workspace_);
  status_.groups_in_runs = 0;
  co_return Stretches{};
}

bool Grouper::can_follow(const Stretches& stretches) {
  if (!sorted_ranges_) {
    if (groups() + stretches.inner_runs <= table_.capacity() / 4) return false;
    sorted_ranges_.emplace();
    if (const std::optional<OrdinalRange> range = key_range_of(status_))
      sorted_ranges_->try_add(*range);
  }
  const bool is_sparse = table_.run_slots() > status_.groups_in_runs * tuning::run_slots_per_group;
  const auto is_separate = [&](OrdinalRange range) { return sorted_ranges_->try_add(range); };
  return !is_sparse && std::ranges::all_of(stretches.ranges, is_separate) &&
         allowance_.try_hold(bytes_with(slots() + stretches.inner_runs + (2 * table_.capacity())));
}

}  // namespace headrace
