// The kernels between the C API's arrays of pointers and sizes and a codec's list of chunks.
#pragma once

#include "headrace/codec/chunk.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::codec::arrays {

inline constexpr u32 gather_threads = 256;
inline constexpr u64 max_gather_blocks = 64;

// Only the C API has this status.
inline constexpr Status exceeds_batch{64};

struct Gather {
  const void* const* inputs;
  const u64* input_bytes;
  void* const* outputs;  // May be null, with `output_bytes`.
  const u64* output_bytes;
  u64 count;
  u64 most_output;  // A greater size is cut down to this.
  // The sizes that `largest` and `total` limit; null if there are no limits.
  const u64* declared;
  u64 largest;
  u64 total;
  Chunk* chunks;  // A refused chunk is listed as empty.
  Status* refusals;
};

struct Scatter {
  const Status* refusals;
  const u32* sizes;  // May be null, with `output_bytes`.
  u64* output_bytes;
  Status* statuses;
};

extern const Kernel<Gather> gather_chunks_kernel;
// One thread per chunk.
extern const Kernel<Scatter> scatter_results_kernel;

}  // namespace headrace::codec::arrays
