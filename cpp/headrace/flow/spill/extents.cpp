#include "headrace/flow/spill/extents.hpp"

#include <algorithm>

#include "headrace/device/error.hpp"
#include "headrace/device/portable.hpp"

namespace headrace::spill {

FreeExtents::FreeExtents(std::size_t capacity, std::size_t granule)
    : capacity_(capacity / granule * granule), granule_(granule) {
  if (capacity_ > 0) free_.emplace(0, capacity_);
}

std::vector<Extent> FreeExtents::take(std::size_t bytes) {
  expect(has_room_for(bytes), "a tier has room for what is taken from it");
  std::vector<Extent> taken;
  for (std::size_t left = round_up(bytes, granule_); left > 0; left -= taken.back().bytes) {
    const auto [offset, size] = *free_.begin();
    taken.push_back({offset, std::min(size, left)});
    free_.erase(free_.begin());
    if (size > left) free_.emplace(offset + left, size - left);
    used_ += taken.back().bytes;
  }
  return taken;
}

void FreeExtents::give_back(Extent extent) {
  used_ -= extent.bytes;
  if (const auto after = free_.extract(extent.offset + extent.bytes)) {
    extent.bytes += after.mapped();
  }
  const auto next = free_.lower_bound(extent.offset);
  if (next != free_.begin()) {
    auto& [offset, size] = *std::prev(next);
    if (offset + size == extent.offset) {
      size += extent.bytes;
      return;
    }
  }
  free_.emplace_hint(next, extent.offset, extent.bytes);
}

}  // namespace headrace::spill
