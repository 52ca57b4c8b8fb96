// What the host says of a batch of chunks: its format, its size, and how to compress it.
#pragma once

#include "headrace/codec/chunk.hpp"

namespace headrace::codec {

// Containers store these numbers, so they never change.
enum class Format : u8 {
  lz4 = 1,       // The block format, without framing.
  snappy = 2,    // The raw format, without framing.
  deflate = 3,   // RFC 1951.
  gzip = 4,      // RFC 1952.
  zlib = 5,      // RFC 1950, without dictionaries.
  zstd = 6,      // RFC 8878, without dictionaries.
  gdeflate = 7,  // draft-uralsky-gdeflate-00.
  cascaded = 8,
  ans = 9,
};

// Each figure may be greater than the truth, which costs scratch and idle blocks.
struct BatchShape {
  u64 chunks = 0;
  u64 input_bytes = 0;
  u64 output_bytes = 0;
  u32 largest_input = 0;
  u32 largest_output = 0;

  void add(u32 chunk_input_bytes, u32 chunk_output_bytes) {
    chunks += 1;
    input_bytes += chunk_input_bytes;
    output_bytes += chunk_output_bytes;
    largest_input = greater(largest_input, chunk_input_bytes);
    largest_output = greater(largest_output, chunk_output_bytes);
  }
};

struct CompressOptions {
  // The size of the data's values: 1, 2, 4 or 8, or 0 if it is unknown. It is only a hint, so any
  // bytes of any length come back the same.
  u8 element_bytes = 0;
};

}  // namespace headrace::codec
