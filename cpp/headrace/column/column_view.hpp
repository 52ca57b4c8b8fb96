// A column as a kernel sees it.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace {

// In a selection, it stands for a row of nulls.
inline constexpr u32 no_row = 0xffffffffU;

// Whether a column that is stored as T may be narrowed to codes that count from a base.
template <class T>
inline constexpr bool may_be_narrowed =
    is_same<T, i16> || is_same<T, i32> || is_same<T, i64> || is_same<T, i128> || is_same<T, u16> ||
    is_same<T, u32> || is_same<T, u64> || is_same<T, u128>;

// A stored row holds its value, or a code: an index into `values` (a dictionary) or, where there
// are no `values`, the distance of an integer from `base` (a narrowed column).
struct ColumnView {
  const void* values;
  const void* codes;               // Null if the rows hold their values.
  const u8* validity;              // Null if every stored row is valid.
  const u32* selection = nullptr;  // Null if the rows are the stored rows.
  i64 base = 0;
  u32 code_width = sizeof(u32);  // 1, 2 or 4 bytes.
  u32 code_mask = ~0U;           // As many ones as a code has bits.

  [[nodiscard]] HR_HOST_DEVICE u32 stored_row(i64 row) const {
    return selection == nullptr ? static_cast<u32>(row) : selection[row];
  }

  [[nodiscard]] HR_HOST_DEVICE bool is_valid(i64 row) const {
    const u32 stored = stored_row(row);
    return stored != no_row && (validity == nullptr || validity[stored] != 0);
  }

  // A code of any width is cut from the aligned word that holds it, which takes no branch.
  [[nodiscard]] HR_HOST_DEVICE u64 code_address(u32 stored) const {
    return reinterpret_cast<u64>(codes) + (u64{stored} * code_width);
  }
  [[nodiscard]] HR_HOST_DEVICE const u32* code_word(u32 stored) const {
    return reinterpret_cast<const u32*>(code_address(stored) & ~u64{3});
  }
  [[nodiscard]] HR_HOST_DEVICE u32 code_in(u32 word, u32 stored) const {
    return (word >> (static_cast<u32>(code_address(stored)) * 8 % 32)) & code_mask;
  }
  [[nodiscard]] HR_HOST_DEVICE u32 code_of(u32 stored) const {
    return code_in(*code_word(stored), stored);
  }

  // Only for a valid row. An integer comes by value, and anything else by reference.
  template <class T>
  [[nodiscard]] HR_HOST_DEVICE decltype(auto) at(i64 row) const {
    const u32 stored = stored_row(row);
    const u32 entry = codes == nullptr ? stored : code_of(stored);
    if constexpr (may_be_narrowed<T>) {
      return T{values == nullptr ? static_cast<T>(base + entry)
                                 : static_cast<const T*>(values)[entry]};
    } else {
      return static_cast<const T*>(values)[entry];
    }
  }
};

struct MutableColumnView {
  void* values;
  u8* validity;
};

}  // namespace headrace
