// How a nested type lies in Parquet's levels, for the host and the kernels.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::parquet {

inline constexpr u32 most_nesting = 16;
inline constexpr u8 unreached_level = 255;

struct LeafLevels {
  u8 depth = 0;  // The lists that it lies in, and so its greatest repetition level.
  u8 greatest_definition = 0;
  // For each depth, the definition level from which the list around it has an element.
  u8 element_levels[most_nesting + 1] = {};
};

struct NodeLayout {
  enum class Kind : u8 { leaf, list, structure };
  Kind kind = Kind::leaf;
  u8 depth = 0;        // The lists that it lies in.
  u8 valid_level = 0;  // It is null below this definition level.
  u8 width = 0;        // Of a value, if that is fixed.
  i32 length = -1;     // Of an Array.
};

// The entries that a leaf has for one segment. They may start and end within a row.
struct LeafPart {
  u32 first_entry = 0;
  u32 file = 0;
  u32 started_rows = 0;
  u32 skip = 0;  // Of those, the ones before the segment.
  u32 rows = 0;
  u32 first_row = 0;  // In the batch.

  HR_HOST_DEVICE bool operator<=(const LeafPart& other) const {
    return first_entry <= other.first_entry;
  }
};

}  // namespace headrace::parquet
