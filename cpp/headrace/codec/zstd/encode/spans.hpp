// The 16 bytes that a thread of the encoder handles at a time, at any alignment.
#pragma once

#include "headrace/codec/common/bytes.hpp"
#include "headrace/codec/zstd/encode/kernels.hpp"

namespace headrace::codec::zstd {

inline constexpr u32 span_bytes = sizeof(Words4);
// What all threads handle at a time.
inline constexpr u32 sweep_bytes = span_bytes * encoder_threads;

// `bytes` is not empty. Whatever lies outside it reads as arbitrary values.
HR_DEVICE Words4 load_span(Bytes bytes, i32 position) {
  const u32 skew = misalignment(bytes.data, 4);
  const u32* words = reinterpret_cast<const u32*>(bytes.data - skew);
  const auto last = static_cast<i32>((skew + bytes.size - 1) / 4);
  const i32 at = position + static_cast<i32>(skew);
  Words4 span;
  u32 low = words[lesser(greater(at >> 2, 0), last)];
  HR_UNROLL
  for (i32 i = 0; i < 4; ++i) {
    const u32 high = words[lesser(greater((at >> 2) + i + 1, 0), last)];
    span.word[i] = funnel_right(low, high, 8 * static_cast<u32>(at));
    low = high;
  }
  return span;
}

HR_DEVICE u32 byte_of(const Words4& span, u32 index) {
  return (span.word[index / 4] >> (8 * (index % 4))) & 0xff;
}

// A bit for each byte of the span at `position` that lies below `end`.
HR_DEVICE u32 bytes_below(u32 position, u32 end) {
  return low_bits(0xffff, lesser(end - lesser(position, end), span_bytes));
}

// For the whole block. Returns the end of the copy.
HR_DEVICE u8* copy_spans(u8* to, Bytes from) {
  const u32 thread = thread_index();
  const u32 head = lesser(from.size, -misalignment(to, span_bytes) % span_bytes);
  const u32 tail = from.size - (from.size - head) % span_bytes;
  if (thread < head) to[thread] = from.data[thread];
  for (u32 at = head + thread * span_bytes; at < tail; at += sweep_bytes) {
    *reinterpret_cast<Words4*>(to + at) = load_span(from, static_cast<i32>(at));
  }
  if (tail + thread < from.size) to[tail + thread] = from.data[tail + thread];
  return to + from.size;
}

// For one thread. Returns the end of the number.
HR_DEVICE u8* store_little_endian(u8* to, u64 value, u32 bytes) {
  for (u32 i = 0; i < bytes; ++i) to[i] = static_cast<u8>(value >> (8 * i));
  return to + bytes;
}

}  // namespace headrace::codec::zstd
