// Runs of equal keys in a sorted column. While no two chunks' keys interleave, each run inside a
// chunk is a whole group, which needs no table to find it.
#pragma once

#include <map>

#include "headrace/column/column.hpp"
#include "headrace/compute/marks.hpp"
#include "headrace/compute/table_shape.hpp"

namespace headrace {

struct KeySurvey {
  u64 runs;
  KeyRange range;   // The first key's ordinal, and the last's.
  u64 is_unsorted;  // Or there is a null. Nothing else is then set.
};

// Queues the survey of a column of 32-bit or 64-bit integers, which has at least one row.
struct KeyRuns {
  KeyRuns(Workspace& workspace, const Column& key);
  static std::size_t reservation(i64 rows);

  Buffer survey;  // One KeySurvey.
  Marks starts;
  Buffer ranks;
};

// Ranges that share at most their ends.
class SeparateRanges {
 public:
  // Refuses one that would reach into another.
  bool try_add(KeyRange range);

 private:
  std::map<u64, u64> greatest_by_least_;
};

}  // namespace headrace
