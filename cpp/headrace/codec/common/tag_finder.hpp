// Finds the tags in a tile of Snappy or LZ4 input, without guessing and without a serial pass over
// it. A tag is the first byte of an element, and leads to the element's size.
//
// A thread owns 16 bytes. For each of them it works out where a chain of elements that started
// there would leave the 16. A warp does the same for the first 32 bytes of its 512. The one true
// chain then crosses the tile a warp at a hop, and each warp a thread at a hop.
#pragma once

#include "headrace/codec/common/bytes.hpp"
#include "headrace/codec/tuning.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::codec {

inline constexpr u32 slice_bytes = 16;
// A slice short of the block's reach, so that even the densest input fits the LZ writer's list.
inline constexpr u32 tile_bytes = slice_bytes * (tuning::writer_threads - 1);

// Positions in a tile count from `data`, which is aligned to 16 bytes.
struct Tile {
  const u8* data;
  u32 first_tag;
  u32 input_end;

  [[nodiscard]] HR_DEVICE u32 end() const { return lesser(input_end, tile_bytes); }
  [[nodiscard]] HR_DEVICE u32 own_slice_end() const {
    return lesser((thread_index() + 1) * slice_bytes, end());
  }
  [[nodiscard]] HR_DEVICE bool warp_is_idle() const {
    return warp_index() * warp_lanes * slice_bytes >= input_end;
  }
};

// A thread's bytes, and the four after them, which a header may reach.
struct Slice {
  u32 words[slice_bytes / 4 + 1];

  // At least five bytes, little-endian.
  [[nodiscard]] HR_DEVICE u64 bytes_from(u32 index) const {
    return (u64{words[index / 4 + 1]} << 32 | words[index / 4]) >> (index % 4 * 8);
  }
};

HR_DEVICE Slice load_slice(const Tile& tile) {
  const u32 begin = thread_index() * slice_bytes;
  Words4 own{};
  u32 next = 0;
  if (begin < tile.input_end) own = *reinterpret_cast<const Words4*>(tile.data + begin);
  if (begin + slice_bytes < tile.input_end) {
    next = *reinterpret_cast<const u32*>(tile.data + begin + slice_bytes);
  }
  return {{own.word[0], own.word[1], own.word[2], own.word[3], next}};
}

// Lives in shared memory.
class TagFinder {
 public:
  static constexpr u32 no_tag = 0xffff;

  // The position of the first tag in the calling thread's slice, or `no_tag`. `size_at` takes an
  // index in the slice, and gives the size, at least 1, of an element that began there.
  template <class SizeAt>
  HR_DEVICE u32 first_tag(const Tile& tile, SizeAt size_at) {
    const u32 thread = thread_index();
    const u32 warp_begin = warp_index() * warp_bytes;
    const u32 warp_end = lesser(warp_begin + warp_bytes, tile.end());
    if (!tile.warp_is_idle()) {
      find_slice_exits(size_at);
      first_tags_[thread] = no_tag;
      sync_warp();
      u32 position = warp_begin + lane_index();
      while (position < warp_end) position = slice_exit(position);
      warp_exits_[thread] = static_cast<u16>(position);
    }
    sync_block();
    if (tile.warp_is_idle()) return no_tag;
    if (lane_index() == 0) follow_chain(tile.first_tag, warp_begin, warp_end);
    sync_warp();
    return first_tags_[thread];
  }

 private:
  static constexpr u32 threads = tuning::writer_threads;
  static constexpr u32 warp_bytes = warp_lanes * slice_bytes;
  // Spreads the threads of a warp over all banks.
  static constexpr u32 padding = 2;
  static_assert(2 * tile_bytes < no_tag);

  [[nodiscard]] HR_DEVICE u32 slice_exit(u32 position) const {
    return slice_exits_[position + position / slice_bytes * padding];
  }

  template <class SizeAt>
  HR_DEVICE void find_slice_exits(SizeAt size_at) {
    const u32 begin = thread_index() * slice_bytes;
    u16* exits = slice_exits_ + thread_index() * (slice_bytes + padding);
    HR_UNROLL
    for (u32 back = 1; back <= slice_bytes; ++back) {
      const u32 index = slice_bytes - back;
      const u32 next = index + lesser(size_at(index), tile_bytes);
      exits[index] = static_cast<u16>(next < slice_bytes ? exits[next] : begin + next);
    }
  }

  HR_DEVICE void follow_chain(u32 position, u32 warp_begin, u32 warp_end) {
    while (position < warp_begin) {
      const u32 lane = position % warp_bytes;
      position = lane < warp_lanes ? warp_exits_[position / warp_bytes * warp_lanes + lane]
                                   : slice_exit(position);
    }
    for (; position < warp_end; position = slice_exit(position)) {
      first_tags_[position / slice_bytes] = static_cast<u16>(position);
    }
  }

  u16 slice_exits_[threads * (slice_bytes + padding)];
  u16 warp_exits_[threads];
  u16 first_tags_[threads];
};

}  // namespace headrace::codec
