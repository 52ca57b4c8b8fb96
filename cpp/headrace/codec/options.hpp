// What a user can choose about a container.
#pragma once

#include <optional>

#include "headrace/codec/batch.hpp"

namespace headrace::codec {

// The format of a container's chunks, or nothing if they are all stored as they are.
using Method = std::optional<Format>;

struct ManagerOptions {
  // A multiple of 16, from 256 bytes to 16 MiB.
  u32 chunk_bytes = 64 << 10;
  // A hint: the size of the data's values (1, 2, 4 or 8), or 0 if it is unknown.
  u8 element_bytes = 0;
  // Whether to write a checksum of the index and data. One that is there is always verified.
  bool checksums = true;
};

// What an automatic choice of format aims for.
struct Goal {
  enum class Kind : u8 {
    speed,  // The fastest format that compresses the data.
    ratio,  // The smallest result.
    link,   // The least time to compress, cross the link and decompress.
  };
  Kind kind = Kind::speed;
  f64 link_bytes_per_second = 0;
};

}  // namespace headrace::codec
