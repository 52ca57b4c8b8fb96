// Hashes and equality of keys whose types are known only at run time. Values that are equal in
// Polars' total order hash alike, whatever dictionary or selection they are read through.
#pragma once

#include "headrace/compute/generated/group_slots.hpp"
#include "headrace/compute/row_comparison.hpp"

namespace headrace {

// Only for a valid row.
HR_DEVICE u64 hash_value(u64 seed, const KeyColumn& key, i64 row) {
  using generated::mix;
  if (key.storage == Storage::view) {
    const auto& view = key.column.at<StringView>(row);
    seed = mix(seed, (u64{view.prefix} << 32) | view.size);
    return view.is_inline() ? mix(seed, view.rest)
                            : generated::mix_text(seed, {view.bytes(), view.size});
  }
  if (key.storage == Storage::int128) seed = mix(seed, ordered_bits(key, row, true));
  return mix(seed, ordered_bits(key, row, false));
}

// Different seeds give unrelated hashes, so that a table inside a partition still spreads its rows.
HR_DEVICE u64 hash_row(u64 seed, const KeyColumn* keys, u32 key_count, i64 row) {
  constexpr u64 null_word = 0x6e756c6c6e756c6cU;
  for (u32 i = 0; i < key_count; ++i) {
    seed = keys[i].column.is_valid(row) ? hash_value(seed, keys[i], row)
                                        : generated::mix(seed, null_word);
  }
  return seed;
}

// Here a null equals a null.
HR_DEVICE bool rows_equal(const KeyColumn* left, i64 a, const KeyColumn* right, i64 b,
                          u32 key_count) {
  for (u32 i = 0; i < key_count; ++i) {
    const bool valid = left[i].column.is_valid(a);
    if (valid != right[i].column.is_valid(b)) return false;
    if (valid && compare_values(left[i], a, right[i], b) != 0) return false;
  }
  return true;
}

}  // namespace headrace
