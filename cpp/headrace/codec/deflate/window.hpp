// A stretch of output in the making, with a cell for each byte. Decoders put down a literal as its
// value, and a byte of a match as a pointer to its source, in any order. The block then fetches the
// sources that lie before the window, and resolves the others by pointer jumping.
#pragma once

#include "headrace/codec/common/lockstep.hpp"
#include "headrace/codec/deflate/format.hpp"
#include "headrace/codec/deflate/tuning.hpp"

namespace headrace::codec::deflate {

// Lives in the shared memory of a block of `Threads`. No distance is greater than `Reach`.
template <class Cell, u32 Capacity, u32 Reach, u32 Threads>
class Window {
 public:
  static constexpr u32 capacity = Capacity;

  static HR_DEVICE u32 pointer(u32 at, u32 distance) { return origin + at - distance; }

  HR_DEVICE void set(u32 at, u32 cell) { cells_[at] = static_cast<Cell>(cell); }

  // The cells count up from `first`, as the pointers of a match do.
  HR_DEVICE void set_run(u32 at, u32 first, u32 count) {
    Cell* cell = cells_ + at;
    HR_NO_UNROLL
    for (i32 left = static_cast<i32>(count); left > 0; left -= 4, cell += 4, first += 4) {
      HR_UNROLL
      for (i32 i = 0; i < 4; ++i) {
        if (i < left) cell[i] = static_cast<Cell>(first + i);
      }
    }
  }

  // A barrier lies between setting the first `size` cells and this call. The window is free on
  // return, and the block can see the output.
  HR_DEVICE void write(u8* output, u32 size) {
    fetch(output, size);
    sync();
    for (u32 first = 0; first < size; first += chased * Threads) {
      chase(output, first + thread_index(), size);
    }
    sync();
  }

 private:
  static constexpr u32 first_pointer = 256;
  static constexpr u32 origin = first_pointer + Reach;  // The pointer to the first cell.
  static constexpr u32 fetched = tuning::bytes_fetched_together;
  static constexpr u32 chased = tuning::bytes_chased_together;
  static_assert(Capacity % (fetched * Threads) == 0 && fetched % chased == 0);
  static_assert(static_cast<Cell>(origin + Capacity) == origin + Capacity);

  static HR_DEVICE void sync() {
    if constexpr (Threads == warp_lanes) {
      sync_warp();
    } else {
      sync_block();
    }
  }

  // It also clears the cells between `size` and the end of the last step.
  HR_DEVICE void fetch(const u8* output, u32 size) {
    for (u32 first = 0; first < size; first += fetched * Threads) {
      const u32 at = first + thread_index();
      u32 cells[fetched];
      HR_UNROLL
      for (u32 i = 0; i < fetched; ++i) {
        cells[i] = at + i * Threads < size ? cells_[at + i * Threads] : 0;
        if (cells[i] - first_pointer < Reach) cells[i] = output[i64{cells[i]} - origin];
      }
      HR_UNROLL
      for (u32 i = 0; i < fetched; ++i) set(at + i * Threads, cells[i]);
    }
  }

  // No thread waits for another. Every version of a cell leads to the same byte, and pointers only
  // lead backwards, so the loop ends.
  HR_DEVICE void chase(u8* output, u32 at, u32 size) {
    u32 cells[chased];
    HR_UNROLL
    for (u32 i = 0; i < chased; ++i) cells[i] = cells_[at + i * Threads];
    while (true) {
      u32 any = 0;
      HR_UNROLL
      for (u32 i = 0; i < chased; ++i) any |= cells[i];
      if (!warp_continues(any >= first_pointer)) break;
      HR_UNROLL
      for (u32 i = 0; i < chased; ++i) {
        if (cells[i] >= first_pointer) cells[i] = atomic_load(cells_ + (cells[i] - origin));
      }
      HR_UNROLL
      for (u32 i = 0; i < chased; ++i) {
        atomic_store(cells_ + at + i * Threads, static_cast<Cell>(cells[i]));
      }
    }
    u8* target = output + at;
    HR_UNROLL
    for (u32 i = 0; i < chased; ++i) {
      if (at + i * Threads < size) target[i * Threads] = static_cast<u8>(cells[i]);
    }
  }

  Cell cells_[Capacity];
};

}  // namespace headrace::codec::deflate
