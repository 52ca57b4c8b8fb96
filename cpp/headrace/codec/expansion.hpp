// What lets a reader refuse an absurd claim of size before it allocates.
#pragma once

#include "headrace/codec/batch.hpp"

namespace headrace::codec {

// No byte of a chunk yields more than this.
constexpr u64 greatest_expansion(Format format) {
  switch (format) {
    case Format::snappy: return 22;  // 64 bytes from an element of 3.
    case Format::lz4: return 255;    // From each further byte of a length.
    case Format::deflate:
    case Format::gzip:
    case Format::zlib: return 1032;       // 258 bytes from 2 bits.
    case Format::zstd: return 32768;      // 128 KiB from a block of 4.
    case Format::gdeflate: return 32768;  // 65,538 bytes from more than 16 bits.
    case Format::cascaded: return 1366;   // 4 KiB from a piece and its entry, which take 3 or more.
    case Format::ans: return 21846;       // 64 KiB likewise.
  }
  return 1;
}

}  // namespace headrace::codec
