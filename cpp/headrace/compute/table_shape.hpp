// How large a group-by's table should be, and whether its keys are hashed or index it directly.
#pragma once

#include <optional>

#include "headrace/compute/generated/group_slots.hpp"

namespace headrace {

using generated::GroupStatus;

// Slots are numbered in 32 bits, with room to spare for the kernels that step through them.
inline constexpr u64 most_group_slots = 0xff000000U;

struct TableShape {
  u64 capacity = 0;
  std::optional<u64> first_key{};  // The ordinal of a direct table's first slot.
};

// Of the ordinals of an integer key.
struct OrdinalRange {
  u64 least;
  u64 greatest;
};

// Nothing unless there is one integer key, and a row has had a value for it.
std::optional<OrdinalRange> key_range_of(const GroupStatus& status);

// How many groups the deferred rows will make, if they are like the rows placed since `before`.
u64 groups_to_come(const GroupStatus& before, const GroupStatus& now);

TableShape hashed_shape(u64 groups);
// Nothing if the keys so far are too far apart for this many groups. A table that has been
// outgrown gets wide margins, so that it moves only a few times.
std::optional<TableShape> direct_shape(const GroupStatus& status, u64 groups, bool was_direct);

}  // namespace headrace
