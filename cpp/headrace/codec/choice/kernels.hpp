// The kernels around one format's trial on samples of an input.
#pragma once

#include "headrace/codec/chunk.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::codec::choice {

inline constexpr u32 most_samples = 32;
inline constexpr u32 largest_sample_bytes = 32 << 10;
// Samples cover at most one part in this many, unless there is only one.
inline constexpr u32 sampled_one_in = 8;

struct Trial {
  const u8* input;
  u64 places;  // The input's whole multiples of a sample's size.
  u32 count;
  u32 sample_bytes;
  u8* slots;
  u32 slot_bytes;
  Chunk* chunks;
  u32* sizes;
  u64* receipt;  // Gets the samples' size, counting as stored those that do not shrink.
};

// One thread per sample.
extern const Kernel<Trial> list_samples_kernel;
// One thread.
extern const Kernel<Trial> add_up_samples_kernel;

}  // namespace headrace::codec::choice
