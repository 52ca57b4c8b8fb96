// A chunk on its way out as an Arrow record batch. Bytes cross the link in the device's layout,
// which is never the larger for values, and take Arrow's as they land.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "headrace/column/arrow_abi.hpp"
#include "headrace/column/column.hpp"

namespace headrace {

// Device bytes that the batch needs. Pieces may land in any order and on any thread, and must start
// at multiples of 64 bytes.
struct Download {
  const u8* source;
  std::size_t bytes;
  std::function<void(std::size_t offset, std::span<const u8> piece)> land;
};

struct ArrowExport {
  ArrowOwner<ArrowArray> batch;  // Complete once every download has landed.
  std::vector<Download> downloads;
};

// The columns have no dictionary, zeros in their null rows, and at most one heap each. A nested
// column leaves as Binary, for a `NestedExport`.
ArrowExport export_chunk(const Chunk& chunk);

ArrowOwner<ArrowSchema> export_schema(const Schema& schema);

}  // namespace headrace
