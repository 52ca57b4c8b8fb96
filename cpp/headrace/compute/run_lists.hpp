// Turns each run of rows with equal keys into lists of its values. Keys are a chunk's first
// columns.
#pragma once

#include "headrace/column/column.hpp"
#include "headrace/compute/primitives.hpp"

namespace headrace {

// One u32: one more than the last row that starts a run, or zero if there is none. The first row
// goes on with the last of `previous`, if that has rows and the keys are equal.
Buffer find_last_run(Workspace& workspace, const Chunk& chunk, const Chunk& previous,
                     int key_count);
std::size_t last_run_reservation(int key_count);

Selection find_run_starts(Workspace& workspace, const Chunk& chunk, int key_count);
std::size_t run_starts_reservation(i64 rows, int key_count);

class RunLists {
 public:
  // Queues the measuring of a flat column.
  RunLists(Workspace& workspace, Column values);
  static std::size_t reservation(const Column& values);

  // These need the measuring to have finished. `starts` has the u32 first row of each run.
  [[nodiscard]] std::size_t heap_bytes() const;
  // Sets the u32 `too_large` if a list is.
  Column collect(Workspace& workspace, const Buffer& starts, const Buffer& too_large) const;

 private:
  Column values_;
  // Only for values without a fixed width: for each row and for the end, the bytes before it.
  Buffer offsets_;
  Buffer measured_;
};

}  // namespace headrace
