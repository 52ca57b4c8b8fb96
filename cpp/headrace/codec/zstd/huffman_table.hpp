// The Huffman table of a literals section (RFC 8878, section 4.2), built by one thread.
#pragma once

#include "headrace/codec/zstd/fse.hpp"

namespace headrace::codec::zstd {

inline constexpr u32 max_code_bits = 11;
inline constexpr u32 max_weights_accuracy_log = 6;

// Given the first byte of a tree description.
HR_DEVICE u32 tree_description_bytes(u32 header) {
  return 1 + (header < 128 ? header : divide_up(header - 127, 2U));
}

// Lives in shared memory.
class HuffmanTable {
 public:
  // False if the tree description at `position` is not valid.
  HR_DEVICE bool load(Bytes input, u32 position) {
    const u32 header = input.byte_at(position);
    const u32 bytes = tree_description_bytes(header);
    if (!input.holds(position, bytes)) return false;
    const Bytes description{input.data + position + 1, bytes - 1};
    return fill(header < 128 ? decode_weights(description)
                             : unpack_weights(description, header - 127));
  }

  // The symbol whose code opens `bits` in the high byte, and the code's length in the low byte.
  [[nodiscard]] HR_DEVICE u32 look_up(u64 bits) const {
    return entries_[bits >> (64 - max_code_bits)];
  }

 private:
  static constexpr u32 max_stored_weights = 255;

  struct WeightCoding {
    Distribution distribution;
    u32 table[1 << max_weights_accuracy_log];
  };

  // At least 25 of the bits below bit `position`, the first of them highest, padded with zeros.
  static HR_DEVICE u32 bits_below(Bytes stream, u32 position) {
    if (position < 32) return position == 0 ? 0 : stream.word_at(0) << (32 - position);
    const u32 end = divide_up(position, 8U);
    return stream.word_at(end - 4) << (8 * end - position);
  }

  HR_DEVICE u32 unpack_weights(Bytes description, u32 count) {
    for (u32 i = 0; i < count; ++i) {
      weights_[i] = (description.data[i / 2] >> (i % 2 == 0 ? 4 : 0)) & 15;
    }
    return count;
  }

  // Two states take turns until one runs out of bits. Returns the count of weights, 0 on failure.
  HR_DEVICE u32 decode_weights(Bytes description) {
    u32 begin = 0;
    if (!read_distribution(description, begin, max_weights_accuracy_log, Distribution::max_symbols,
                           coding_.distribution)) {
      return 0;
    }
    const u32 accuracy_log = coding_.distribution.accuracy_log;
    build_fse_table(coding_.distribution, coding_.table, SymbolPayload{});
    const Bytes stream{description.data + begin, description.size - begin};
    const u32 last_byte = stream.byte_at(stream.size - 1);
    if (last_byte == 0) return 0;
    u32 position = 8 * (stream.size - 1) + highest_bit(last_byte);
    if (position < 2 * accuracy_log) return 0;
    const u32 states = bits_below(stream, position) >> (32 - 2 * accuracy_log);
    position -= 2 * accuracy_log;
    u32 entry = coding_.table[states >> accuracy_log];
    u32 other = coding_.table[low_bits(states, accuracy_log)];
    for (u32 count = 0; count + 2 <= max_stored_weights; ++count) {
      weights_[count] = static_cast<u8>(entry >> fse_payload_shift);
      const u32 bits = entry & fse_bits_mask;
      if (bits > position) {
        weights_[count + 1] = static_cast<u8>(other >> fse_payload_shift);
        return count + 2;
      }
      const u32 updated = coding_.table[next_state(entry, bits_below(stream, position))];
      position -= bits;
      entry = other;
      other = updated;
    }
    return 0;
  }

  // The last weight is implied: it brings the sum of all to a power of two.
  HR_DEVICE bool fill(u32 stored) {
    for (u16& start : starts_) start = 0;
    u32 total = 0;
    for (u32 symbol = 0; symbol < stored; ++symbol) {
      const u32 weight = weights_[symbol];
      if (weight > max_code_bits) return false;
      total += (1U << weight) / 2;
      starts_[weight] += 1;
    }
    if (total == 0 || total >= 1U << max_code_bits) return false;
    const u32 longest = highest_bit(total) + 1;
    const u32 rest = (1U << longest) - total;
    if (count_ones(rest) != 1) return false;
    weights_[stored] = static_cast<u8>(highest_bit(rest) + 1);
    starts_[weights_[stored]] += 1;

    const u32 scale = max_code_bits - longest;
    for (u32 weight = 1, start = 0; weight <= longest; ++weight) {
      const u32 symbols = starts_[weight];
      starts_[weight] = static_cast<u16>(start);
      start += symbols << (weight - 1 + scale);
    }
    for (u32 symbol = 0; symbol <= stored; ++symbol) {
      const u32 weight = weights_[symbol];
      if (weight == 0) continue;
      const u32 begin = starts_[weight];
      const u32 end = begin + (1U << (weight - 1 + scale));
      starts_[weight] = static_cast<u16>(end);
      const auto entry = static_cast<u16>(symbol << 8 | (longest + 1 - weight));
      for (u32 i = begin; i < end; ++i) entries_[i] = entry;
    }
    return true;
  }

  union {
    WeightCoding coding_;
    u16 entries_[1 << max_code_bits];
  };
  u16 starts_[max_code_bits + 1];
  u8 weights_[max_stored_weights + 1];
};

}  // namespace headrace::codec::zstd
