// What a group-by's generated kernels and ReplacedStrings agree on. A kept value starts with a flag
// word. Its low bits say whether there is a value, and for a string the others name the heap
// object, if any, that holds its text. The string's view follows.
#pragma once

#include "headrace/column/string_view.hpp"

namespace headrace::generated {

inline constexpr u64 kept_state_mask = 3;
inline constexpr u32 kept_heap_shift = 2;
inline constexpr u32 kept_handle_shift = 32;

// Longer strings go to the table's arena.
inline constexpr u32 most_object_bytes = 768;

HR_DEVICE bool suits_an_object(const u64* view) {
  const auto size = static_cast<u32>(view[0]);
  return size > StringView::inline_bytes && size <= most_object_bytes;
}

}  // namespace headrace::generated
