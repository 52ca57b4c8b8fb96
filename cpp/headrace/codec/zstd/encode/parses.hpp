// The ways to cut a segment into literals and matches. The whole block makes each call, and can
// read the matches on return.
//
// A match finder looks for long matches, and Zstd pays for cheap ones. In a column of numbers the
// cheapest all have one offset, which then costs nothing, however much longer others may be.
#pragma once

#include "headrace/codec/zstd/encode/bit_sink.hpp"
#include "headrace/codec/zstd/encode/prices.hpp"
#include "headrace/codec/zstd/encode/tuning.hpp"

namespace headrace::codec::zstd {

// It has at most one match for every four bytes.
using Parse = SegmentMatches;

// Those of the finder's matches that cost less than literals of the given price would.
HR_DEVICE Parse paying_matches(Parse found, u32 literal_price, Match* kept, ScanScratch& scan) {
  constexpr u32 each = 4;
  u32 count = 0;
  for (u32 tile = 0; tile < found.count; tile += each * encoder_threads) {
    const u32 first = tile + each * thread_index();
    u32 previous_offset = first - 1 < found.count ? found.matches[first - 1].offset : 0;
    Match matches[each];
    u32 paying = 0;
    HR_UNROLL
    for (u32 i = 0; i < each; ++i) {
      const Match match = found.matches[lesser(first + i, found.count - 1)];
      const u32 offset_bits = match.offset == previous_offset ? 0 : highest_bit(match.offset);
      const u32 price = (offset_bits + encoder_tuning::match_overhead_bits) * price_of_bit;
      paying |= u32{first + i < found.count && price < match.length * literal_price} << i;
      previous_offset = match.offset;
      matches[i] = match;
    }
    const BlockSum<u32> sum = block_exclusive_sum(static_cast<u32>(count_ones(paying)), scan);
    Match* next = kept + count + sum.before;
    HR_UNROLL
    for (u32 i = 0; i < each; ++i) {
      if ((paying >> i & 1) != 0) *next++ = matches[i];
    }
    count += sum.total;
  }
  sync_block();
  return {kept, count};
}

// Lives in shared memory.
class StrideParser {
 public:
  // Every run of three or more bytes that repeat at the offset at which samples do so most. It has
  // no matches if they seldom do.
  HR_DEVICE Parse parse(Bytes segment, Match* matches, ScanScratch& scan) {
    const u32 stride = best_stride(segment);
    if (stride == 0) return {matches, 0};
    const u32 words = divide_up(segment.size, 32U);
    for (u32 word = thread_index(); word <= words; word += encoder_threads) {
      repeats_[word] = repeating_bytes(segment, 32 * word, stride) |
                       repeating_bytes(segment, 32 * word + span_bytes, stride) << span_bytes;
    }
    sync_block();
    u32 count = 0;
    for (u32 tile = 0; tile < words; tile += encoder_threads) {
      const u32 word = tile + thread_index();
      u32 starts = word < words ? run_starts(word) : 0;
      const BlockSum<u32> sum = block_exclusive_sum(static_cast<u32>(count_ones(starts)), scan);
      for (Match* next = matches + count + sum.before; starts != 0; starts &= starts - 1) {
        const u32 start = 32 * word + trailing_zeros(starts);
        *next++ = {static_cast<u16>(start), static_cast<u16>(run_end(start) - start), stride};
      }
      count += sum.total;
    }
    sync_block();
    return {matches, count};
  }

 private:
  // A bit for each byte of the span that equals the one `stride` before it.
  static HR_DEVICE u32 repeating_bytes(Bytes segment, u32 position, u32 stride) {
    const Words4 span = load_span(segment, static_cast<i32>(position));
    const Words4 earlier = load_span(segment, static_cast<i32>(position - stride));
    u32 differing = bytes_below(position, stride);
    HR_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      const u32 bits = span.word[i] ^ earlier.word[i];
      const u32 flags = ((((bits & 0x7f7f7f7f) + 0x7f7f7f7f) | bits) >> 7) & 0x01010101;
      differing |= (flags * 0x01020408 >> 24) << (4 * i);
    }
    return bytes_below(position, segment.size) & ~differing;
  }

  HR_DEVICE u32 best_stride(Bytes segment) {
    constexpr u32 strides = encoder_tuning::longest_stride;
    static_assert(encoder_threads % strides == 0);
    const u32 thread = thread_index();
    if (thread < strides) scores_[thread] = 0;
    if (thread == 0) best_ = 0;
    sync_block();
    u32 score = 0;
    for (u32 sample = thread / strides; sample < encoder_tuning::stride_samples;
         sample += encoder_threads / strides) {
      // An odd step meets a record at all of its fields.
      const u32 position = sample * (segment.size / encoder_tuning::stride_samples | 1);
      const u32 repeats = repeating_bytes(segment, position, 1 + thread % strides);
      score += count_ones(repeats & repeats >> 1 & repeats >> 2);
    }
    atomic_add(scores_ + thread % strides, score);
    sync_block();
    if (thread < strides) atomic_max(&best_, scores_[thread] * strides + strides - 1 - thread);
    sync_block();
    const u32 best = best_;
    sync_block();
    return best / strides < encoder_tuning::least_stride_score ? 0 : strides - best % strides;
  }

  [[nodiscard]] HR_DEVICE u32 run_starts(u32 word) const {
    const u32 own = repeats_[word];
    const u32 next = repeats_[word + 1];
    const u32 continuing = funnel_left(word == 0 ? 0 : repeats_[word - 1], own, 1);
    return own & funnel_right(own, next, 1) & funnel_right(own, next, 2) & ~continuing;
  }

  // The word past the segment is zero, which ends every run.
  [[nodiscard]] HR_DEVICE u32 run_end(u32 start) const {
    u32 word = start / 32;
    u32 stops = ~repeats_[word] >> (start % 32) << (start % 32);
    while (stops == 0) stops = ~repeats_[++word];
    return 32 * word + trailing_zeros(stops);
  }

  u32 repeats_[segment_bytes / 32 + 1];
  u32 scores_[encoder_tuning::longest_stride];
  u32 best_;
};

}  // namespace headrace::codec::zstd
