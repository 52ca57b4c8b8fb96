// The raw Snappy format: a length, and then elements, each of which opens with a tag byte.
#pragma once

#include "headrace/codec/common/bytes.hpp"

namespace headrace::codec::snappy {

enum ElementType : u8 { literal = 0, copy_1_byte_offset, copy_2_byte_offset, copy_4_byte_offset };

struct Element {
  bool is_literal;
  u32 header_bytes;
  u32 length;  // Of its output; at most 2^31.
  u32 offset;

  [[nodiscard]] HR_DEVICE u32 encoded_bytes() const {
    return header_bytes + (is_literal ? length : 0);
  }
};

// `trailer` is the four bytes after the tag.
HR_DEVICE Element read_element(u32 tag, u32 trailer) {
  constexpr u32 longest_in_tag = 60;
  const u32 type = tag & 3;
  const u32 upper = tag >> 2;
  if (type == literal) {
    if (upper < longest_in_tag) return {true, 1, upper + 1, 0};
    const u32 length_bytes = upper - longest_in_tag + 1;
    const u32 stored = trailer & (~0U >> (32 - 8 * length_bytes));
    return {true, 1 + length_bytes, lesser(stored, max_chunk_bytes) + 1, 0};
  }
  if (type == copy_1_byte_offset) {
    return {false, 2, 4 + (upper & 7), (tag >> 5) << 8 | (trailer & 0xff)};
  }
  if (type == copy_2_byte_offset) return {false, 3, upper + 1, trailer & 0xffff};
  return {false, 5, upper + 1, lesser(trailer, max_chunk_bytes)};
}

// Checks the varint that opens the stream, and moves `position` past it.
HR_DEVICE Status read_preamble(Bytes input, u32 expected_length, u32& position) {
  u64 length = 0;
  for (u32 shift = 0; shift < 35; shift += 7) {
    if (position == input.size) return Status::truncated;
    const u32 byte = input.data[position++];
    length |= u64{byte & 0x7f} << shift;
    if (byte < 0x80) return length == expected_length ? Status::ok : Status::wrong_size;
  }
  return Status::corrupt;
}

}  // namespace headrace::codec::snappy
