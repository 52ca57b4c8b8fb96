#include "headrace/compute/table_shape.hpp"

#include <algorithm>

#include "headrace/compute/generated/tuning.hpp"

namespace headrace {

std::optional<OrdinalRange> key_range_of(const GroupStatus& status) {
  const OrdinalRange range{~status.inverted_least_key, status.greatest_key};
  return range.least <= range.greatest ? std::optional(range) : std::nullopt;
}

// The groups that found room are a sample of them all, each with all its rows.
u64 groups_to_come(const GroupStatus& before, const GroupStatus& now) {
  const u64 placed = now.kept_rows - before.kept_rows;
  if (placed == 0) return now.deferred_rows;
  return divide_up(now.deferred_rows * (now.groups - before.groups), placed);
}

TableShape hashed_shape(u64 groups) {
  const u64 capacity = groups * 100 / tuning::grown_table_percent;
  return {std::clamp(capacity, tuning::least_group_slots, most_group_slots)};
}

std::optional<TableShape> direct_shape(const GroupStatus& status, u64 groups, bool was_direct) {
  const std::optional<OrdinalRange> range = key_range_of(status);
  if (!range) return std::nullopt;
  const u64 distance = range->greatest - range->least;
  if (distance >= groups * tuning::direct_slots_per_group) return std::nullopt;
  const u64 margin = (distance / (was_direct ? 2 : 64)) + 1;
  const u64 null_slots = 1;
  const u64 capacity = margin + (distance + 1) + margin + null_slots;
  if (capacity > most_group_slots) return std::nullopt;
  return TableShape{capacity, range->least - margin};  // Ordinals may wrap.
}

}  // namespace headrace
