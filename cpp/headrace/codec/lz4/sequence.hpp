// Reads the lengths of an LZ4 sequence. Bytes past the end of the input read as zero.
#pragma once

#include "headrace/codec/common/bytes.hpp"
#include "headrace/codec/lz4/format.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::codec::lz4 {

struct Sequence {
  [[nodiscard]] HR_DEVICE u32 literals_end() const { return literals_at + literals; }

  u32 literals_at;
  u32 literals;
  u32 length;  // Of the match, if the literals do not end the input.
  u32 end;
};

// A thread reads only so many bytes of a length. If the last of them is full, the sequence is long:
// the whole block reads it and writes it.
inline constexpr u32 literal_length_bytes = 4;
inline constexpr u32 match_length_bytes = 32;

HR_DEVICE bool is_long(const Sequence& sequence) {
  return sequence.literals >= full_nibble + literal_length_bytes * full_byte ||
         sequence.length >= min_match + full_nibble + match_length_bytes * full_byte;
}

// What up to `limit` bytes of a length add to it. This is rare, and so kept out of line.
HR_DEVICE_NOINLINE u32 sum_of_length_bytes(Bytes input, u32 position, u32 limit) {
  u32 count = 0;
  while (count < limit && input.byte_at(position + count) == full_byte) count += 1;
  return count * full_byte + (count < limit ? input.byte_at(position + count) : 0);
}

// `opening` holds the token and the byte after it. Only `is_long` may be asked of a long sequence.
HR_DEVICE Sequence read_sequence(Bytes input, u32 position, u32 opening) {
  Sequence sequence{position + 1, opening >> 4 & full_nibble, opening & full_nibble, 0};
  if (sequence.literals == full_nibble) {
    u32 more = opening >> 8 & full_byte;
    if (more == full_byte) {
      more = sum_of_length_bytes(input, sequence.literals_at, literal_length_bytes);
      sequence.literals_at += more / full_byte;
    }
    sequence.literals += more;
    sequence.literals_at += 1;
  }
  sequence.end = sequence.literals_end() + offset_bytes;
  if (sequence.length == full_nibble) {
    u32 more = input.byte_at(sequence.end);
    if (more == full_byte) {
      more = sum_of_length_bytes(input, sequence.end, match_length_bytes);
      sequence.end += more / full_byte;
    }
    sequence.length += more;
    sequence.end += 1;
  }
  sequence.length += min_match;
  return sequence;
}

HR_DEVICE u32 read_offset(Bytes input, u32 position) {
  return input.byte_at(position) | input.byte_at(position + 1) << 8;
}

// A whole warp reads a length of any size, and moves `position` past its bytes.
HR_DEVICE u64 read_any_length(Bytes input, u32 nibble, u32& position) {
  if (nibble < full_nibble) return nibble;
  const u32 first = position;
  for (u32 step = warp_lanes; step == warp_lanes; position += step) {
    step = trailing_zeros(ballot(input.byte_at(position + lane_index()) != full_byte));
  }
  const u64 length = nibble + u64{position - first} * full_byte + input.byte_at(position);
  position += 1;
  return length;
}

}  // namespace headrace::codec::lz4
