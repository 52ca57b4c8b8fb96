// The kernel that decodes raw Snappy. It needs no scratch.
#pragma once

#include "headrace/codec/chunk.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::codec::snappy {

struct Batch {
  const Chunk* chunks;
  Status* statuses;
};

// One block per chunk.
extern const Kernel<Batch> snappy_decode_kernel;

}  // namespace headrace::codec::snappy
