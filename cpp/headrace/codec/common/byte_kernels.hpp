// The arguments of the Snappy and LZ4 kernels. Each is launched with the number of chunks.
#pragma once

#include "headrace/codec/common/matches.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::codec {

struct ByteEncoding {
  const Chunk* chunks;
  u32* sizes;
  Status* statuses;
  MatchLists lists;
};

struct ByteMeasuring {
  const Chunk* chunks;
  u32* sizes;
  Status* statuses;
};

struct ByteDecoding {
  const Chunk* chunks;
  Status* statuses;
};

}  // namespace headrace::codec
