// Long runs of bytes, written by all threads of a writer block at any alignment. The bytes are
// visible to the block after its next barrier.
#pragma once

#include "headrace/codec/common/bytes.hpp"
#include "headrace/codec/tuning.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::codec {

HR_DEVICE void block_fill(u8* to, u8 value, u32 count) {
  for (u32 i = thread_index(); i < count; i += tuning::writer_threads) to[i] = value;
}

// Continues the `period` bytes before `to`, which the block can see, for `count` more.
HR_DEVICE void block_repeat(u8* to, u32 period, u32 count) {
  // With a step of whole periods, a thread writes the same byte every time.
  const u32 step = period * greater(tuning::writer_threads / period, 1U);
  const u8* pattern = to - period;
  for (u32 first = thread_index(); first < lesser(step, count); first += tuning::writer_threads) {
    const u8 byte = pattern[first % period];
    for (u32 i = first; i < count; i += step) to[i] = byte;
  }
}

// The ranges may overlap if `from` is the higher: each round loads, waits, and only then stores.
HR_DEVICE void block_copy(u8* to, const u8* from, u32 count) {
  constexpr u32 threads = tuning::writer_threads;
  constexpr u32 words_per_thread = 8;
  if (count == 0 || to == from) return;
  const u32 thread = thread_index();
  const u32 head = lesser(count, (4 - misalignment(to, 4)) % 4);
  const u32 words = (count - head) / 4;
  const bool has_edge = thread < count - 4 * words;
  const u32 edge_at = thread < head ? thread : thread + 4 * words;
  const u8 edge = has_edge ? from[edge_at] : 0;

  const u32 skew = misalignment(from + head, 4);
  const u8* source = from + head - skew;
  u8* target = to + head;
  u32 done = 0;
  do {
    u32 held[words_per_thread] = {};
    HR_UNROLL
    for (u32 i = 0; i < words_per_thread; ++i) {
      const u32 at = done + i * threads + thread;
      if (at >= words) continue;
      const u32* pair = reinterpret_cast<const u32*>(source) + at;
      held[i] = funnel_right(pair[0], skew == 0 ? 0 : pair[1], 8 * skew);
    }
    sync_block();
    HR_UNROLL
    for (u32 i = 0; i < words_per_thread; ++i) {
      const u32 at = done + i * threads + thread;
      if (at < words) reinterpret_cast<u32*>(target)[at] = held[i];
    }
    done += words_per_thread * threads;
  } while (done < words);
  if (has_edge) to[edge_at] = edge;
}

}  // namespace headrace::codec
