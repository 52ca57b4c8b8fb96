// The kernels of GDeflate. Each takes one block, of one warp, per chunk.
#pragma once

#include "headrace/codec/deflate/block_plan.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::codec::gdeflate {

struct DecodeBatch {
  const Chunk* chunks;
  u32* sizes;  // Only for measuring.
  Status* statuses;
};

// A reader holds less than two unused words of each sub-stream at the end.
HR_HOST_DEVICE constexpr u64 stream_bound(u64 input_bytes) {
  return deflate::blocks_bound(input_bytes) + 8 * warp_lanes;
}

extern const Kernel<DecodeBatch> gdeflate_decode_kernel;
extern const Kernel<DecodeBatch> gdeflate_measure_kernel;
extern const Kernel<deflate::PlannedBatch> gdeflate_write_kernel;

}  // namespace headrace::codec::gdeflate
