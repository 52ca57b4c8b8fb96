// The texts of a group-by's string minima, maxima and last values. They live on object heaps, with
// a type for each size class, so a replaced string's memory is reused at once. Views hold
// addresses, so it grows by adding a heap, which moves nothing.
#pragma once

#include <vector>

#include "headrace/memory/workspace.hpp"

namespace headrace {

class ReplacedStrings {
 public:
  [[nodiscard]] const std::vector<Buffer>& heaps() const { return heaps_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  // Each entry of `replaced` is null, or the address of a kept string (generated/kept_string.hpp)
  // whose view has just changed. This frees the old text, and copies the new.
  // Returns one u64: the bytes that found no room. Until that is zero, grow and call it again.
  Buffer store(Workspace& workspace, const Buffer& replaced) const;
  static constexpr std::size_t storing_reservation = reserved_size(sizeof(u64));

  void grow(Workspace& workspace, u64 missing_bytes);
  [[nodiscard]] std::size_t growing_reservation(u64 missing_bytes) const;

 private:
  [[nodiscard]] std::size_t next_heap_bytes(u64 missing_bytes) const;

  std::vector<Buffer> heaps_;
  std::size_t bytes_ = 0;
  std::vector<std::byte> views_;  // A heap::RawView of each heap.
  Buffer device_views_;
};

}  // namespace headrace
