// Kernels that write the bytes of a file. Each launch serves all columns of a batch.
#pragma once

#include "headrace/device/kernel.hpp"
#include "headrace/io/write/kernels/leaf.hpp"

namespace headrace::writing {

// Listed values one after another. Booleans take a bit each.
struct PlainSpan {
  Leaf leaf;
  ValueList list;
  u32 first;
  u32 count;
  u64 offset;  // In the target.
  u64 first_thread;

  [[nodiscard]] HR_HOST_DEVICE u32 threads() const {
    return leaf.kind == Leaf::Kind::boolean ? divide_up(count, 8U) : count;
  }
};

// A thread takes a value, or eight Booleans.
struct WritePlain {
  const PlainSpan* spans;
  u32 count;
  u8* target;
};
extern const Kernel<WritePlain> write_plain_kernel;

// Levels or codes that become whole runs of Parquet's RLE and bit-packing hybrid.
struct Stretch {
  const void* numbers;
  u32 count;
  u32 base;  // Is taken from each.
  u8 number_bytes;
  u8 bit_width;
};

// A thread takes a stretch, since where a run starts depends on all before it.
struct WriteStretches {
  const Stretch* stretches;
  u64* offsets;  // In the target. Without one, they are set to the sizes.
  u8* target;
};
extern const Kernel<WriteStretches> write_stretches_kernel;

struct Move {
  static constexpr u32 tile_threads = 32;
  static constexpr u32 tile_bytes = 16 * tile_threads;

  const u8* source;
  u64 size;
  u64 offset;  // In the target.
  u64 first_tile;
};

// A warp takes a tile of a move, and its threads neighbouring bytes.
struct MoveBytes {
  const Move* moves;
  u32 count;
  u8* target;
};
extern const Kernel<MoveBytes> move_bytes_kernel;

}  // namespace headrace::writing
