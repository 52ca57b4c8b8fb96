// The layout of a Cascaded tile, as docs/codecs/cascaded.md specifies it.
#pragma once

#include "headrace/codec/pieces/frame.hpp"

namespace headrace::codec::cascaded {

inline constexpr u32 tile_log = 12;
inline constexpr u32 tile_bytes = 1U << tile_log;

HR_HOST_DEVICE constexpr pieces::Frame frame() { return {0xc1, tile_bytes}; }

// How a tile says which values start a run.
enum class Marks : u32 { all = 0, bitmap = 1, list = 2 };

inline constexpr u32 fixed_header_bytes = 3;
inline constexpr u32 count_bytes = 2;
// With a count, a base, a seed and a tail.
inline constexpr u32 longest_header_bytes = fixed_header_bytes + count_bytes + 8 + 8 + 7;

// The positions are in bytes from the start of the tile.
struct TileLayout {
  u32 content_bytes;
  u32 width_log;
  bool is_delta;
  Marks marks;
  u32 field_bits;
  u32 shift;
  u32 field_count;

  // `word` is the first four bytes. The field count is left as if all values were marked.
  static HR_DEVICE TileLayout from_header(u32 word, u32 content_bytes) {
    return {.content_bytes = content_bytes,
            .width_log = word & 3,
            .is_delta = (word & 4) != 0,
            .marks = static_cast<Marks>((word & 0xff) >> 3),
            .field_bits = (word >> 8) & 0xff,
            .shift = (word >> 16) & 0xff,
            .field_count = content_bytes >> (word & 3)};
  }

  [[nodiscard]] HR_DEVICE u32 header() const {
    return width_log | (is_delta ? 4 : 0) | static_cast<u32>(marks) << 3 | field_bits << 8 |
           shift << 16;
  }

  [[nodiscard]] HR_DEVICE bool is_valid() const {
    return marks <= Marks::list && shift < 8 * width() && shift + field_bits <= 8 * width() &&
           field_count >= 1 && field_count <= value_count();
  }

  [[nodiscard]] HR_DEVICE u32 width() const { return 1U << width_log; }
  [[nodiscard]] HR_DEVICE u32 value_count() const { return content_bytes >> width_log; }
  [[nodiscard]] HR_DEVICE u32 tail_bytes() const { return content_bytes & (width() - 1); }
  [[nodiscard]] HR_DEVICE u32 index_bits() const { return tile_log - width_log; }
  [[nodiscard]] HR_DEVICE u32 bitmap_bytes() const { return (value_count() + 7) / 8; }
  [[nodiscard]] HR_DEVICE u32 list_bytes() const { return (field_count * index_bits() + 7) / 8; }

  [[nodiscard]] HR_DEVICE u32 base_at() const {
    return fixed_header_bytes + (marks == Marks::all ? 0 : count_bytes);
  }
  [[nodiscard]] HR_DEVICE u32 seed_at() const { return base_at() + width(); }
  [[nodiscard]] HR_DEVICE u32 tail_at() const { return seed_at() + (is_delta ? width() : 0); }
  [[nodiscard]] HR_DEVICE u32 marks_at() const { return tail_at() + tail_bytes(); }
  [[nodiscard]] HR_DEVICE u32 fields_at() const {
    if (marks == Marks::all) return marks_at();
    return marks_at() + (marks == Marks::bitmap ? bitmap_bytes() : list_bytes());
  }
  [[nodiscard]] HR_DEVICE u32 bytes() const {
    return fields_at() + (field_count * field_bits + 7) / 8;
  }
};

}  // namespace headrace::codec::cascaded
