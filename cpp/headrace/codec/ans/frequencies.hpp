// The frequency table of a segment. Each lane of a warp holds one group of eight symbols.
#pragma once

#include "headrace/codec/ans/format.hpp"
#include "headrace/codec/pieces/warp_folds.hpp"

namespace headrace::codec::ans {

struct Group {
  u32 of[group_symbols];

  [[nodiscard]] HR_DEVICE u32 sum() const {
    u32 sum = 0;
    HR_UNROLL
    for (const u32 value : of) sum += value;
    return sum;
  }

  [[nodiscard]] HR_DEVICE u32 present() const {
    u32 count = 0;
    HR_UNROLL
    for (const u32 value : of) count += value != 0 ? 1 : 0;
    return count;
  }

  // In bits for each symbol, and so in bytes for the group.
  [[nodiscard]] HR_DEVICE u32 width() const {
    u32 bits = 0;
    HR_UNROLL
    for (const u32 value : of) bits |= value;
    return 32 - leading_zeros(bits);
  }
};

// Rounds each share of 2^31 times scale / 2^33 to the nearest, but never down to zero.
HR_DEVICE Group scaled_shares(const Group& shares, u32 scale) {
  Group scaled;
  HR_UNROLL
  for (u32 i = 0; i < group_symbols; ++i) {
    const u32 halves = static_cast<u32>((u64{shares.of[i]} * scale) >> 32);
    scaled.of[i] = greater((halves + 1) / 2, lesser(shares.of[i], 1U));
  }
  return scaled;
}

// Searches for the greatest scale whose frequencies fit the slots. The slots left over go to the
// symbols that the next scale would raise.
HR_DEVICE Group normalise(Group counts, u32 total) {
  HR_UNROLL
  for (u32& count : counts.of) count *= (1U << 31) / total;
  u32 scale = 0;
  HR_NO_UNROLL
  for (u32 bit = 4 * slot_count; bit != 0; bit /= 2) {
    if (pieces::sum_of_lanes(scaled_shares(counts, scale | bit).sum()) <= slot_count) scale |= bit;
  }
  Group frequencies = scaled_shares(counts, scale);
  const Group next = scaled_shares(counts, scale + 1);
  const u32 spare = slot_count - pieces::sum_of_lanes(frequencies.sum());
  u32 raised = pieces::scan_lanes(next.sum() - frequencies.sum()).before;
  HR_UNROLL
  for (u32 i = 0; i < group_symbols; ++i) {
    const u32 raise = next.of[i] - frequencies.of[i];
    if (raised < spare) frequencies.of[i] += raise;
    raised += raise;
  }
  return frequencies;
}

// `group_at` is the sum of the widths of the lanes below.
HR_DEVICE void write_table(u8* segment, const Group& frequencies, u32 group_at) {
  const u32 width = frequencies.width();
  const u32 next_width = shuffle(width, lane_index() + 1);
  if (lane_index() % 2 == 0) {
    segment[mode_bytes + lane_index() / 2] = static_cast<u8>(width | next_width << 4);
  }
  u8* to = segment + frequencies_at + group_at;
  u32 pending = 0;
  u32 filled = 0;
  HR_UNROLL
  for (const u32 frequency : frequencies.of) {
    pending |= frequency << filled;
    HR_NO_UNROLL
    for (filled += width; filled >= 8; filled -= 8, pending >>= 8) *to++ = static_cast<u8>(pending);
  }
}

// Returns where the table ends, which may be past the segment, or 0 if a width is invalid.
HR_DEVICE u32 read_table(const Bytes& segment, Group& frequencies) {
  const u32 width = (segment.byte_at(mode_bytes + lane_index() / 2) >> (lane_index() % 2 * 4)) & 15;
  const BlockSum<u32> widths = pieces::scan_lanes(width);
  HR_UNROLL
  for (u32 i = 0; i < group_symbols; ++i) {
    const u32 word = segment.word_at(frequencies_at + widths.before + i * width / 8);
    frequencies.of[i] = low_bits(word >> (i * width % 8), width);
  }
  return ballot(width > slot_bits) == 0 ? frequencies_at + widths.total : 0;
}

}  // namespace headrace::codec::ans
