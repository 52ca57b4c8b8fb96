// The headers and trailers that zlib (RFC 1950) and gzip (RFC 1952) put around a Deflate stream.
#pragma once

#include "headrace/codec/deflate/checksums.hpp"

namespace headrace::codec::deflate {

inline constexpr u32 method_deflate = 8;  // CM
inline constexpr u32 gzip_magic = 0x8b1f;

// Without optional fields.
HR_HOST_DEVICE constexpr u32 header_bytes(Framing framing) {
  return framing == Framing::raw ? 0 : framing == Framing::zlib ? 2 : 10;
}

HR_HOST_DEVICE constexpr u32 trailer_bytes(Framing framing) {
  return framing == Framing::raw ? 0 : framing == Framing::zlib ? 4 : 8;
}

// Ours claim a 32 KiB window and the fastest level, or no time and an unknown system.
HR_DEVICE u8 header_byte(Framing framing, u32 at) {
  if (framing == Framing::zlib) return at == 0 ? 0x78 : 0x01;
  if (at < 3) return static_cast<u8>((method_deflate << 16 | gzip_magic) >> (8 * at));
  return at == 9 ? 0xff : 0;
}

// Its bytes, from the lowest.
HR_DEVICE u64 trailer_of(Framing framing, u32 checksum, u32 content_bytes) {
  return framing == Framing::zlib ? swap_bytes(checksum) : u64{content_bytes} << 32 | checksum;
}

HR_DEVICE Status skip_zlib_header(const Bytes& input, u32& at) {
  constexpr u32 fdict = 0x20;
  constexpr u32 max_cinfo = 7;
  if (!input.holds(at, 2)) return Status::truncated;
  const u32 cmf = input.data[at];
  const u32 flg = input.data[at + 1];
  at += 2;
  if ((cmf << 8 | flg) % 31 != 0 || cmf % 16 != method_deflate || cmf / 16 > max_cinfo) {
    return Status::corrupt;
  }
  return (flg & fdict) != 0 ? Status::needs_dictionary : Status::ok;
}

HR_DEVICE Status skip_gzip_header(const Bytes& input, u32& at) {
  constexpr u32 fhcrc = 2;
  constexpr u32 fextra = 4;
  constexpr u32 fname = 8;
  constexpr u32 fcomment = 16;
  const u32 start = at;
  const u32 opening = input.word_at(at);
  const u32 flags = opening >> 24;
  const u32 present_bits = 8 * lesser(input.size - at, 3U);
  if (low_bits(opening ^ (method_deflate << 16 | gzip_magic), present_bits) != 0 ||
      flags >= 2 * fcomment) {
    return Status::corrupt;
  }
  at += header_bytes(Framing::gzip);
  if ((flags & fextra) != 0) at += 2 + low_bits(input.word_at(at), 16);
  for (u32 text = fname; text <= fcomment; text *= 2) {
    if ((flags & text) == 0) continue;
    while (input.byte_at(at) != 0) at += 1;
    at += 1;
  }
  if ((flags & fhcrc) == 0) return at <= input.size ? Status::ok : Status::truncated;
  if (!input.holds(at, 2)) return Status::truncated;
  const u32 difference = ~crc_append(~0U, input.data + start, at - start) ^ input.word_at(at);
  at += 2;
  return low_bits(difference, 16) == 0 ? Status::ok : Status::wrong_checksum;
}

}  // namespace headrace::codec::deflate
