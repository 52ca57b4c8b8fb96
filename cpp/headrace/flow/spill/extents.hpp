// The free space of a tier. A request may be met in several pieces, so space never goes to waste,
// and the lowest offsets go first, so that memory and files stay as small as they can.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

namespace headrace::spill {

struct Extent {
  std::size_t offset;
  std::size_t bytes;
};

// Not thread-safe.
class FreeExtents {
 public:
  // Every extent is a multiple of `granule`.
  FreeExtents(std::size_t capacity, std::size_t granule);

  [[nodiscard]] bool has_room_for(std::size_t bytes) const { return bytes <= capacity_ - used_; }
  [[nodiscard]] std::size_t used() const { return used_; }

  std::vector<Extent> take(std::size_t bytes);
  void give_back(Extent extent);

 private:
  std::size_t capacity_;
  std::size_t granule_;
  std::size_t used_ = 0;
  std::map<std::size_t, std::size_t> free_;
};

}  // namespace headrace::spill
