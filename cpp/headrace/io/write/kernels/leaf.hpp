// The values of a plain column as the writing kernels see them: numbered from 0, without the nulls.
#pragma once

#include "headrace/column/string_view.hpp"
#include "headrace/compute/row/order.hpp"

namespace headrace::writing {

struct Leaf {
  enum class Kind : u8 {
    boolean,
    signed_integer,
    unsigned_integer,
    big_endian,  // A signed integer that files hold most significant byte first.
    biased,      // A UInt128, stored with its top bit flipped.
    real,
    half,  // A Float16, stored as a Float32.
    text,
    enumeration,  // Indexes into `categories`.
  };

  const u8* data = nullptr;
  const u32* slots = nullptr;  // Where each value is stored. Null if there are no nulls.
  const StringView* categories = nullptr;
  u32 width = 0;        // Of a stored value.
  u32 plain_width = 0;  // Of a written value, or of the length before a written text.
  Kind kind = Kind::boolean;

  [[nodiscard]] HR_HOST_DEVICE bool has_text() const { return kind >= Kind::text; }
  [[nodiscard]] HR_HOST_DEVICE bool has_floats() const {
    return kind == Kind::real || kind == Kind::half;
  }

  template <class T>
  [[nodiscard]] HR_DEVICE const T& stored(u32 value) const {
    return reinterpret_cast<const T*>(data)[slots == nullptr ? value : slots[value]];
  }

  [[nodiscard]] HR_DEVICE u128 bits(u32 value) const {
    switch (width) {
      case 1: return stored<u8>(value);
      case 2: return stored<u16>(value);
      case 4: return stored<u32>(value);
      case 8: return stored<u64>(value);
      default: return stored<u128>(value);
    }
  }

  [[nodiscard]] HR_DEVICE i128 signed_value(u32 value) const {
    switch (width) {
      case 1: return stored<i8>(value);  // NOLINT(bugprone-signed-char-misuse)
      case 2: return stored<i16>(value);
      case 4: return stored<i32>(value);
      case 8: return stored<i64>(value);
      default: return stored<i128>(value);
    }
  }

  [[nodiscard]] HR_DEVICE f64 real_value(u32 value) const {
    return width == sizeof(f32) ? stored<f32>(value) : stored<f64>(value);
  }

  [[nodiscard]] HR_DEVICE row::Text text(u32 value) const {
    const StringView& view =
        kind == Kind::text ? stored<StringView>(value) : categories[static_cast<u32>(bits(value))];
    return {view.bytes(), view.size};
  }

  // Writes `plain_width` bytes: a number, or the length of a text.
  HR_DEVICE void write_fixed_part(u32 value, u8* to) const {
    const u128 plain = plain_bits(value);
    const bool is_aligned = (reinterpret_cast<u64>(to) & (plain_width - 1)) == 0;
    if (plain_width == sizeof(u64) && is_aligned) {
      *reinterpret_cast<u64*>(to) = static_cast<u64>(plain);
    } else if (plain_width == sizeof(u32) && is_aligned) {
      *reinterpret_cast<u32*>(to) = static_cast<u32>(plain);
    } else {
      u128 rest = plain;
      for (u32 i = 0; i < plain_width; ++i, rest >>= 8) {
        to[kind == Kind::big_endian ? plain_width - 1 - i : i] = static_cast<u8>(rest);
      }
    }
  }

 private:
  // The value is one that a Float16 holds, so nothing is rounded.
  static HR_DEVICE u32 half_of(u32 single) {
    const u32 sign = (single >> 16) & 0x8000;
    const u32 exponent = (single >> 23) & 0xff;
    const u32 fraction = single & 0x7fffff;
    if (exponent == 0xff) return sign | 0x7c00 | (fraction == 0 ? 0 : 0x200 | (fraction >> 13));
    if (exponent > 112) return sign | ((exponent - 112) << 10) | (fraction >> 13);
    return exponent > 102 ? sign | ((fraction | 0x800000) >> (126 - exponent)) : sign;
  }

  [[nodiscard]] HR_DEVICE u128 plain_bits(u32 value) const {
    if (has_text()) return text(value).size;
    switch (kind) {
      case Kind::signed_integer:
      case Kind::big_endian: return static_cast<u128>(signed_value(value));
      case Kind::biased: return bits(value) ^ (u128{1} << 127);
      case Kind::half: return half_of(stored<u32>(value));
      default: return bits(value);
    }
  }
};

// Some of a leaf's values, in order.
struct ValueList {
  const u32* picks = nullptr;    // Null if it has them all.
  const u64* offsets = nullptr;  // The bytes of text before each. Null for numbers.

  [[nodiscard]] HR_DEVICE u32 value(u32 place) const {
    return picks == nullptr ? place : picks[place];
  }
  [[nodiscard]] HR_DEVICE u64 text_before(u32 place) const {
    return offsets == nullptr ? 0 : offsets[place];
  }
};

// The last of `count` items that starts at or before `wanted`. The first does.
template <class Start>
HR_DEVICE u32 item_holding(u32 count, u64 wanted, Start start_of) {
  u32 found = 0;
  for (; count > 1; count -= count / 2) {
    if (start_of(found + (count / 2)) <= wanted) found += count / 2;
  }
  return found;
}

}  // namespace headrace::writing
