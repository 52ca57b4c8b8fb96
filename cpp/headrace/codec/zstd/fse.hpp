// Finite state entropy tables (RFC 8878, section 4.1), each built by one thread. Whatever bits a
// decoder feeds to a table, its state stays inside the table.
#pragma once

#include "headrace/codec/common/bytes.hpp"

namespace headrace::codec::zstd {

// A table entry holds the count of bits to read in its low 5 bits, the next state's bits above
// those in its high 9, and the caller's payload for the symbol in between.
inline constexpr u32 fse_bits_mask = 31;
inline constexpr u32 fse_payload_shift = 5;
inline constexpr u32 fse_state_shift = 23;

// The highest bits of `bits` are the next of the stream.
HR_DEVICE u32 next_state(u32 entry, u32 bits) {
  return funnel_left(bits, entry >> fse_state_shift, entry);
}

struct Distribution {
  static constexpr u32 max_symbols = 64;
  u32 accuracy_log;
  u32 symbols;
  i16 counts[max_symbols];  // -1 stands for "less than 1".
};

// Reads a table description, and moves `position` past it. False if it is not valid.
HR_DEVICE bool read_distribution(Bytes input, u32& position, u32 max_accuracy_log, u32 max_symbols,
                                 Distribution& distribution) {
  const u32 accuracy_log = (input.byte_at(position) & 15) + 5;
  if (accuracy_log > max_accuracy_log) return false;
  u32 bit = 4;
  u32 symbols = 0;
  u32 remaining = 1U << accuracy_log;
  while (remaining > 0) {
    if (symbols >= max_symbols) return false;
    // Values run from 0 to remaining + 1, and the smallest of them take one bit less.
    const u32 bits = input.word_at(position + bit / 8) >> (bit % 8);
    const u32 short_width = highest_bit(remaining + 1);
    const u32 short_values = (2U << short_width) - 2 - remaining;
    u32 value = low_bits(bits, short_width);
    bit += short_width;
    if (value >= short_values) {
      if (((bits >> short_width) & 1) != 0) value += (1U << short_width) - short_values;
      bit += 1;
    }
    distribution.counts[symbols++] = static_cast<i16>(static_cast<i32>(value) - 1);
    remaining -= value == 0 ? 1 : value - 1;
    for (u32 zeros = value == 1 ? 3 : 0; zeros == 3; bit += 2) {
      zeros = (input.word_at(position + bit / 8) >> (bit % 8)) & 3;
      if (symbols + zeros > max_symbols) return false;
      for (u32 i = 0; i < zeros; ++i) distribution.counts[symbols++] = 0;
    }
  }
  distribution.accuracy_log = accuracy_log;
  distribution.symbols = symbols;
  position += divide_up(bit, 8U);
  return position <= input.size;
}

struct SymbolPayload {
  HR_DEVICE u32 operator()(u32 symbol) const { return symbol << fse_payload_shift; }
};

// Uses up `distribution`, whose counts fill the table exactly. `payload` maps a symbol to its bits
// of an entry.
template <class Payload>
HR_DEVICE void build_fse_table(Distribution& distribution, u32* table, Payload payload) {
  const u32 accuracy_log = distribution.accuracy_log;
  const u32 symbols = distribution.symbols;
  const u32 size = 1U << accuracy_log;
  u32 spread_end = size;
  for (u32 symbol = 0; symbol < symbols; ++symbol) {
    if (distribution.counts[symbol] >= 0) continue;
    table[--spread_end] = payload(symbol) | symbol << fse_state_shift;
  }
  const u32 stride = size / 2 + size / 8 + 3;
  u32 state = 0;
  for (u32 symbol = 0; symbol < symbols; ++symbol) {
    const i32 count = distribution.counts[symbol];
    if (count < 0) distribution.counts[symbol] = 1;
    const u32 entry = payload(symbol) | symbol << fse_state_shift;
    for (i32 placed = 0; placed < count; state = (state + stride) & (size - 1)) {
      if (state >= spread_end) continue;
      table[state] = entry;
      ++placed;
    }
  }
  for (state = 0; state < size; ++state) {
    const u32 entry = table[state];
    const auto rank = static_cast<u32>(distribution.counts[entry >> fse_state_shift]++);
    const u32 bits = accuracy_log - highest_bit(rank);
    table[state] =
        (rank - (size >> bits)) << fse_state_shift | low_bits(entry, fse_state_shift) | bits;
  }
}

}  // namespace headrace::codec::zstd
