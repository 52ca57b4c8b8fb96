// A column as a kernel sees it.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace {

// In a selection, it stands for a row of nulls.
inline constexpr u32 no_row = 0xffffffffU;

struct ColumnView {
  const void* values;              // The dictionary's values, if there are codes.
  const u32* codes;                // Null without a dictionary.
  const u8* validity;              // Null if every stored row is valid.
  const u32* selection = nullptr;  // Null if the rows are the stored rows.

  [[nodiscard]] HR_HOST_DEVICE u32 stored_row(i64 row) const {
    return selection == nullptr ? static_cast<u32>(row) : selection[row];
  }

  [[nodiscard]] HR_HOST_DEVICE bool is_valid(i64 row) const {
    const u32 stored = stored_row(row);
    return stored != no_row && (validity == nullptr || validity[stored] != 0);
  }

  // Only for a valid row.
  template <class T>
  [[nodiscard]] HR_HOST_DEVICE const T& at(i64 row) const {
    const u32 stored = stored_row(row);
    return static_cast<const T*>(values)[codes == nullptr ? stored : codes[stored]];
  }
};

struct MutableColumnView {
  void* values;
  u8* validity;
};

}  // namespace headrace
