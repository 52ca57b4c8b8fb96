// A DELTA_BINARY_PACKED stream, which a block reads a tile at a time: one value a thread.
//
// Every thread follows the block headers for itself, so all agree without talking. A warp unpacks
// 32 deltas, which always lie in one miniblock, and a scan over the block adds them up.
#pragma once

#include "headrace/device/simt.hpp"
#include "headrace/io/parquet/kernels/output.hpp"

namespace headrace::parquet {

class DeltaStream {
 public:
  // The stream must have `needed` values at least.
  HR_DEVICE DeltaStream(const u8* bytes, u32 size, u32 needed) : cursor_{bytes, size} {
    u64 block_values = 0;
    u64 miniblocks = 0;
    u64 total = 0;
    if (!cursor_.read_varint(block_values) || !cursor_.read_varint(miniblocks) ||
        !cursor_.read_varint(total) || !cursor_.read_zigzag(value_) || miniblocks == 0 ||
        block_values == 0 || (block_values | total) >> 31 != 0 || block_values % miniblocks != 0 ||
        total < needed) {
      fault_ = Fault::bad_deltas;
      return;
    }
    miniblock_ = miniblocks_ = static_cast<u32>(miniblocks);
    miniblock_values_ = static_cast<u32>(block_values / miniblocks);
    deltas_ahead_ = total == 0 ? 0 : static_cast<u32>(total - 1);
    if (miniblock_values_ % warp_lanes != 0) fault_ = Fault::small_miniblocks;
  }

  // The same in every thread. Once there is one, values are meaningless but reading stays safe.
  [[nodiscard]] HR_DEVICE Fault fault() const { return fault_; }

  // This thread's value of the next tile. The whole block calls it.
  HR_DEVICE u64 next_tile(u64 (&scratch)[page_warps]) {
    u64 delta = 0;
    HR_NO_UNROLL
    for (u32 warp = 0; warp < page_warps; ++warp) {
      if (deltas_left_ == 0 && !start_miniblock()) break;
      const u32 count = lesser(deltas_left_, warp_lanes);
      if (warp == warp_index() && lane_index() < count) {
        delta = min_delta_;
        if (width_ > 0) delta += load_bits<u64>(packed_, lane_index() * width_, width_);
      }
      packed_ += count * width_ / 8;
      deltas_left_ -= count;
    }
    const BlockSum<u64> sum = block_exclusive_sum(delta, scratch);
    const u64 value = value_ + sum.before;
    value_ += sum.total;
    return value;
  }

  // Passes over the rest of the stream, and returns its size.
  HR_DEVICE u32 skip_to_end() {
    while (start_miniblock()) {
    }
    return cursor_.offset;
  }

 private:
  HR_DEVICE bool fail() {
    fault_ = Fault::bad_deltas;
    return false;
  }

  HR_DEVICE bool start_miniblock() {
    if (deltas_ahead_ == 0 || fault_ != Fault::none) return false;
    if (miniblock_ == miniblocks_) {
      if (!cursor_.read_zigzag(min_delta_) || cursor_.left() < miniblocks_) return fail();
      widths_offset_ = cursor_.offset;
      cursor_.offset += miniblocks_;
      miniblock_ = 0;
    }
    width_ = cursor_.bytes[widths_offset_ + miniblock_++];
    const u32 deltas = lesser(deltas_ahead_, miniblock_values_);
    if (width_ > 64 || divide_up<u64>(u64{deltas} * width_, 8) > cursor_.left()) return fail();
    packed_ = cursor_.bytes + cursor_.offset;
    cursor_.advance_at_most(u64{miniblock_values_} / 8 * width_);
    deltas_left_ = deltas;
    deltas_ahead_ -= deltas;
    return true;
  }

  ByteCursor cursor_;  // Past the current miniblock.
  Fault fault_ = Fault::none;
  u32 miniblocks_ = 0;
  u32 miniblock_values_ = 0;
  u32 deltas_ahead_ = 0;  // In later miniblocks.
  u64 value_ = 0;         // The first of the next tile.
  // The current block.
  u64 min_delta_ = 0;
  u32 widths_offset_ = 0;
  u32 miniblock_ = 0;
  // The current miniblock.
  const u8* packed_ = nullptr;
  u32 width_ = 0;
  u32 deltas_left_ = 0;
};

}  // namespace headrace::parquet
