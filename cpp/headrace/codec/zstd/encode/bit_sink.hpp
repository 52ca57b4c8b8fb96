// A stream of bits, lowest first, that all threads of the encoder append to in the order of their
// indexes. They meet in a ring in shared memory, from which whole words leave for global memory.
#pragma once

#include "headrace/codec/zstd/encode/spans.hpp"

namespace headrace::codec::zstd {

using ScanScratch = u32[encoder_threads / warp_lanes];

// Lives in shared memory. It is all zeros whenever no sink is open.
struct BitRing {
  static constexpr u32 size = 2048;

  HR_DEVICE void clear() {
    for (u32 i = thread_index(); i < size; i += encoder_threads) words[i] = 0;
  }

  u32 words[size];
  ScanScratch scan;
};

// One thread's part of the stream.
class BitRun {
 public:
  HR_DEVICE BitRun(BitRing& ring, u32 position)
      : ring_(ring), word_(position / 32), held_(position % 32) {}

  // `value` has no bits above the `count` that it takes, which is at most 32.
  HR_DEVICE void put(u32 value, u32 count) {
    bits_ |= u64{value} << held_;
    held_ += count;
    if (held_ < 32) return;
    atomic_or(ring_.words + word_++ % BitRing::size, static_cast<u32>(bits_));
    bits_ >>= 32;
    held_ -= 32;
  }

  HR_DEVICE void finish() {
    if (bits_ != 0) atomic_or(ring_.words + word_ % BitRing::size, static_cast<u32>(bits_));
  }

 private:
  BitRing& ring_;
  u32 word_;
  u32 held_;
  u64 bits_ = 0;
};

// All threads make every call. At most 7 KiB come between two flushes, and at most 1 KiB between a
// flush and the next barrier.
class BitSink {
 public:
  // `target` is aligned to 4 bytes, and is written in whole words.
  HR_DEVICE BitSink(BitRing& ring, u8* target) : ring_(ring), target_(target) {}

  // Makes room for `count` bits of each thread. It holds a barrier.
  HR_DEVICE BitRun reserve(u32 count) {
    const BlockSum<u32> sum = block_exclusive_sum(count, ring_.scan);
    const BitRun run(ring_, position_ + sum.before);
    position_ += sum.total;
    return run;
  }

  // Appends a value once.
  HR_DEVICE void put(u32 value, u32 count) {
    if (thread_index() == 0) put_at(position_, value, count);
    position_ += count;
  }

  // No more bytes than there are threads.
  HR_DEVICE void put(Bytes bytes) {
    const u32 thread = thread_index();
    if (thread < bytes.size) put_at(position_ + 8 * thread, bytes.data[thread], 8);
    position_ += 8 * bytes.size;
  }

  HR_DEVICE void skip(u32 bytes) { position_ += 8 * bytes; }

  // A bitstream that is read backwards ends with a set bit, and zeros to fill the byte.
  HR_DEVICE void end_stream() { put(1, 8 - position_ % 8); }

  HR_DEVICE void flush() { flush_to(position_ / 32); }

  // The whole block can read the result on return.
  HR_DEVICE Bytes close() {
    flush_to(divide_up(position_, 32U));
    sync_block();
    return {target_, bytes()};
  }

  [[nodiscard]] HR_DEVICE u32 bytes() const { return position_ / 8; }

 private:
  HR_DEVICE void put_at(u32 position, u32 value, u32 count) {
    BitRun run(ring_, position);
    run.put(value, count);
    run.finish();
  }

  HR_DEVICE void flush_to(u32 end) {
    sync_block();
    for (u32 word = flushed_ + thread_index(); word < end; word += encoder_threads) {
      reinterpret_cast<u32*>(target_)[word] = ring_.words[word % BitRing::size];
      ring_.words[word % BitRing::size] = 0;
    }
    flushed_ = end;
  }

  BitRing& ring_;
  u8* target_;
  u32 position_ = 0;  // In bits.
  u32 flushed_ = 0;   // In words.
};

}  // namespace headrace::codec::zstd
