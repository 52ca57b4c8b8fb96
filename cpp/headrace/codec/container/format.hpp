// The container's layout and checksum, as docs/codecs/container.md specifies them.
#pragma once

#include "headrace/codec/chunk.hpp"

namespace headrace::codec::container {

inline constexpr u32 magic = 0x43524889;  // "\x89HRC"
inline constexpr u16 version = 1;
inline constexpr u8 stored_format = 0;
inline constexpr u8 has_checksum = 1;
inline constexpr u32 alignment = 16;
inline constexpr u32 smallest_chunk_bytes = 256;
inline constexpr u32 largest_chunk_bytes = 16 << 20;
inline constexpr u64 largest_content_bytes = u64{1} << 48;

// The checksum of a range is the sum of these over its words. So any thread may take any word.
HR_HOST_DEVICE u64 checksum_term(u64 word, u64 offset) {
  u64 x = word + (offset + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 32)) * 0xff51afd7ed558ccd;
  x = (x ^ (x >> 32)) * 0xc4ceb9fe1a85ec53;
  return x ^ (x >> 32);
}

struct Header {
  u32 magic;
  u16 version;
  u8 format;
  u8 flags;
  u32 chunk_bytes;
  u32 element_bytes;
  u64 content_bytes;
  u64 container_bytes;
  u64 body_checksum;
  u64 header_checksum;

  [[nodiscard]] HR_HOST_DEVICE u64 word(u32 index) const {
    u64 value;
    copy_bytes(&value, reinterpret_cast<const u8*>(this) + 8 * index, 8);
    return value;
  }

  [[nodiscard]] HR_HOST_DEVICE u64 own_checksum() const {
    u64 sum = 0;
    HR_UNROLL
    for (u32 i = 0; i < 5; ++i) sum += checksum_term(word(i), 8 * i);
    return sum;
  }

  // Whether the fields that are known before compression agree.
  [[nodiscard]] HR_HOST_DEVICE bool describes_same_content(const Header& other) const {
    return word(0) == other.word(0) && word(1) == other.word(1) && word(2) == other.word(2);
  }

  [[nodiscard]] HR_HOST_DEVICE u64 chunks() const {
    return divide_up<u64>(content_bytes, chunk_bytes);
  }

  // The uncompressed size of a chunk.
  [[nodiscard]] HR_HOST_DEVICE u32 size_of(u64 chunk) const {
    return static_cast<u32>(lesser<u64>(chunk_bytes, content_bytes - chunk * chunk_bytes));
  }
};
static_assert(sizeof(Header) == 48);

HR_HOST_DEVICE u64 padded(u64 bytes) { return round_up<u64>(bytes, alignment); }
HR_HOST_DEVICE u64 index_offset(u64 chunk) { return sizeof(Header) + 8 * chunk; }
HR_HOST_DEVICE u64 data_offset(u64 chunks) { return padded(index_offset(chunks)); }

}  // namespace headrace::codec::container
