// The 16 bytes that stand for one String or Binary value on the device.
// It is Arrow's view, with an address in place of the buffer index and offset. Unused inline bytes
// are zero, so two short strings are equal exactly when their views are.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace {

struct alignas(16) StringView {
  static constexpr u32 inline_bytes = 12;

  u32 size;
  u32 prefix;  // The first four bytes.
  u64 rest;    // The next eight bytes of a short string, or the address of a long one.

  [[nodiscard]] HR_HOST_DEVICE bool is_inline() const { return size <= inline_bytes; }

  // Points into this very view for a short string.
  [[nodiscard]] HR_HOST_DEVICE const u8* bytes() const {
    return is_inline() ? reinterpret_cast<const u8*>(this) + sizeof(size)
                       : reinterpret_cast<const u8*>(rest);
  }

  static HR_HOST_DEVICE StringView of(const u8* bytes, u32 size) {
    StringView view{size, 0, 0};
    for (u32 i = 0; i < lesser(size, 4U); ++i) view.prefix |= u32{bytes[i]} << (8 * i);
    if (view.is_inline()) {
      for (u32 i = 4; i < size; ++i) view.rest |= u64{bytes[i]} << (8 * (i - 4));
    } else {
      view.rest = reinterpret_cast<u64>(bytes);
    }
    return view;
  }
};

}  // namespace headrace
