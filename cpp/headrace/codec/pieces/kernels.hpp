// The arguments of the kernels that write and read frames.
#pragma once

#include "headrace/codec/pieces/frame.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::codec::pieces {

struct EncodeBatch {
  const Chunk* chunks;
  u32* sizes;
  Status* statuses;
  u32 element_bytes;
};

struct DecodeBatch {
  const Chunk* chunks;
  Status* statuses;
};

struct MeasureBatch {
  Frame frame;
  const Chunk* chunks;
  u32* sizes;
  Status* statuses;
};

// One index per chunk.
extern const Kernel<MeasureBatch> frame_measure_kernel;

}  // namespace headrace::codec::pieces
