// One unit of a batch and its outcome, as both the host and kernels see them.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::codec {

inline constexpr u32 max_chunk_bytes = 0x7fffffff;

// Both pointers are device memory of any alignment, and no output overlaps anything else in the
// batch. A codec may read the whole of each aligned 16 bytes that hold a byte of the input or
// output, and writes only the output.
struct Chunk {
  const u8* input;
  u8* output;
  u32 input_bytes;
  u32 output_bytes;
};

enum class Status : u32 {
  ok = 0,
  truncated,
  corrupt,
  wrong_size,
  wrong_checksum,
  needs_dictionary,
  too_large,  // The input or output is over max_chunk_bytes.
  no_room,
};

}  // namespace headrace::codec
