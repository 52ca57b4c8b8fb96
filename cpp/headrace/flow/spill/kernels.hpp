// The device's part in moving chunks out and back.
#pragma once

#include "headrace/compute/string_heap.hpp"

namespace headrace::spill {

// Points long strings' views at `copy`, which holds the sorted `HeapRange`s of `ranges`.
void relocate_views(Stream& stream, const Buffer& views, const Buffer& ranges, const Buffer& copy);

struct Move {
  static constexpr std::size_t alignment = 16;  // Of all three members.
  const u8* source;
  u64 offset;
  u64 bytes;
};

// Carries out the `Move`s, whose offsets are in `target`.
void gather_slices(Stream& stream, const Buffer& moves, const Buffer& target);

}  // namespace headrace::spill
