// The raw Snappy format: a length, and then elements, each of which opens with a tag byte.
#pragma once

#include "headrace/codec/common/bytes.hpp"

namespace headrace::codec::snappy {

enum ElementType : u8 { literal = 0, copy_1_byte_offset, copy_2_byte_offset, copy_4_byte_offset };

inline constexpr u32 last_length_in_tag = 59;
inline constexpr u32 longest_copy = 64;

struct Element {
  bool is_literal;
  u32 header_bytes;
  u32 length;  // Of its output; at most 2^31.
  u32 offset;

  [[nodiscard]] HR_DEVICE u32 encoded_bytes() const {
    return header_bytes + (is_literal ? length : 0);
  }
};

// `trailer` is the four bytes after the tag. Lanes hold all types at once, so nothing branches.
HR_DEVICE Element read_element(u32 tag, u32 trailer) {
  const u32 type = tag & 3;
  const u32 upper = tag >> 2;
  const u32 length_bytes = greater(upper, last_length_in_tag) - last_length_in_tag;
  const u32 field_bytes = type == literal ? length_bytes : (1U << type) / 2;
  const u32 beyond_field = static_cast<u32>(~u64{0} << (8 * field_bytes));
  const u32 field = lesser(trailer & ~beyond_field, max_chunk_bytes);
  const u32 literal_length = (length_bytes == 0 ? upper : field) + 1;
  const u32 copy_length = type == copy_1_byte_offset ? (upper & 7) + 4 : upper + 1;
  const u32 offset_in_tag = type == copy_1_byte_offset ? (tag >> 5) << 8 : 0;
  return {type == literal, 1 + field_bytes, type == literal ? literal_length : copy_length,
          offset_in_tag | field};
}

HR_DEVICE Element read_element(u64 bytes) {
  return read_element(static_cast<u32>(bytes) & 0xff, static_cast<u32>(bytes >> 8));
}

// Reads the varint that opens the stream, and moves `position` past it.
HR_DEVICE Status read_preamble(Bytes input, u64& length, u32& position) {
  length = 0;
  for (u32 shift = 0; shift < 35; shift += 7) {
    if (position == input.size) return Status::truncated;
    const u32 byte = input.data[position++];
    length |= u64{byte & 0x7f} << shift;
    if (byte < 0x80) return Status::ok;
  }
  return Status::corrupt;
}

}  // namespace headrace::codec::snappy
