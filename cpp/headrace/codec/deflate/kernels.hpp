// The kernels of Deflate. GDeflate shares the one that plans blocks.
#pragma once

#include "headrace/codec/deflate/block_plan.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::codec::deflate {

struct DecodeBatch {
  const Chunk* chunks;
  u32* sizes;  // Only for measuring.
  Status* statuses;
  Framing framing;
};

// One block per chunk.
extern const Kernel<DecodeBatch> deflate_decode_kernel;
extern const Kernel<DecodeBatch> deflate_measure_kernel;
extern const Kernel<PlannedBatch> deflate_frame_kernel;

// At least one block per segment.
extern const Kernel<PlannedBatch> deflate_plan_kernel;
extern const Kernel<PlannedBatch> deflate_write_kernel;

}  // namespace headrace::codec::deflate
