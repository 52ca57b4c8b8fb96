// Moving a string column's long strings into one heap of its own.
#pragma once

#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/compute/primitives.hpp"

namespace headrace {

// Addresses of an old heap, and where they go in the new one.
struct HeapRange {
  u64 begin;
  u64 end;
  u64 offset;
};

// The new heap holds each row's string in turn or, if rows share so much that this is smaller, the
// old heaps as they are. Either way it is no larger than what the column already held.
class HeapMove {
 public:
  // Queues the measuring of a column that has no dictionary.
  HeapMove(Workspace& workspace, Column column);

  // These need the measuring to have finished.
  [[nodiscard]] std::size_t heap_bytes() const;
  void run(Workspace& workspace, const Buffer& views, const Buffer& heap) const;

  static std::size_t reservation(i64 rows) { return sum_reservation(rows + 1); }

 private:
  Column column_;
  std::vector<HeapRange> ranges_;
  std::size_t range_bytes_ = 0;
  Buffer offsets_;
  Buffer string_bytes_;
};

// Adds `distance` to the address in each long string's view.
void shift_string_addresses(Stream& stream, const Column& column, u64 distance);

}  // namespace headrace
