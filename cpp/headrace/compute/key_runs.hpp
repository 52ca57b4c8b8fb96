// Runs of equal keys in a column that is sorted, or made of a few sorted stretches. While no two
// stretches' keys interleave, each run inside one is a whole group, which needs no table to find
// it. The runs at a stretch's ends may go on in another.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/compute/generated/tuning.hpp"
#include "headrace/compute/marked_rows.hpp"
#include "headrace/compute/table_shape.hpp"

namespace headrace {

// Where the keys fall, or leap so far that other stretches may lie between. Keys are ordinals.
struct KeyBreak {
  u32 row;
  u32 run;  // The one that starts here.
  u64 key_before;
  u64 key;
};

struct KeySurvey {
  u64 longest_step;
  u32 break_count;  // Nothing else is set if there are too many, and a null counts as that.
  u32 runs;
  u64 first_key;
  u64 last_key;
  KeyBreak breaks[tuning::most_key_breaks];  // In no order.
};

struct Stretches {
  std::vector<OrdinalRange> ranges;
  std::vector<u32> end_runs;  // They ascend.
  u64 inner_runs = 0;
};

// Nothing if the column is not sorted enough.
std::optional<Stretches> stretches_of(const KeySurvey& survey);

class KeyRuns {
 public:
  // Queues the survey of a column of 32-bit or 64-bit integers, which has at least one row.
  KeyRuns(Workspace& workspace, const Column& key);
  static std::size_t reservation(i64 rows);

  // One KeySurvey.
  [[nodiscard]] const Buffer& survey() const { return survey_; }
  // Call once. The result lasts as long as this, and has no `words` yet.
  generated::RunSlots number_inner_runs(Stream& stream, const Stretches& stretches) const;

 private:
  Buffer survey_;
  MarkedRows starts_;
  Buffer ranks_;
};

// Ranges that share at most their ends.
class SeparateRanges {
 public:
  // Refuses one that would reach into another.
  bool try_add(OrdinalRange range);

 private:
  std::map<u64, u64> greatest_by_least_;
};

}  // namespace headrace
