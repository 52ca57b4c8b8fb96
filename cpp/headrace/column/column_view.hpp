// A column as a kernel sees it.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace {

struct ColumnView {
  const void* values;  // The dictionary's values, if there are codes.
  const u32* codes;    // Null without a dictionary.
  const u8* validity;  // Null if every row is valid.

  [[nodiscard]] HR_HOST_DEVICE bool is_valid(i64 row) const {
    return validity == nullptr || validity[row] != 0;
  }

  // Only for a valid row.
  template <class T>
  [[nodiscard]] HR_HOST_DEVICE const T& at(i64 row) const {
    return static_cast<const T*>(values)[codes == nullptr ? row : codes[row]];
  }
};

struct MutableColumnView {
  void* values;
  u8* validity;
};

}  // namespace headrace
