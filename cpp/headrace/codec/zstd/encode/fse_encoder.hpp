// Fits, describes and runs FSE tables (RFC 8878, section 4.1). One thread makes each table.
#pragma once

#include "headrace/codec/zstd/encode/prices.hpp"
#include "headrace/codec/zstd/fse.hpp"

namespace headrace::codec::zstd {

inline constexpr u32 min_accuracy_log = 5;

// One thread's stream of bits, lowest first.
class SerialBits {
 public:
  HR_DEVICE explicit SerialBits(u8* target) : target_(target) {}

  HR_DEVICE void put(u32 value, u32 count) {
    bits_ |= low_bits(value, count) << held_;
    for (held_ += count; held_ >= 8; held_ -= 8, bits_ >>= 8) {
      target_[bytes_++] = static_cast<u8>(bits_);
    }
  }

  // Returns the bytes so far.
  HR_DEVICE u32 fill_byte() {
    put(0, -held_ % 8);
    return bytes_;
  }

 private:
  u8* target_;
  u32 bytes_ = 0;
  u32 bits_ = 0;
  u32 held_ = 0;
};

// Shares out the states in proportion to `counts`. There are enough for each symbol to get one.
HR_DEVICE void fit_distribution(const u32* counts, u32 symbols, u32 total, u32 accuracy_log,
                                Distribution& distribution) {
  i16* states = distribution.counts;
  distribution.accuracy_log = accuracy_log;
  distribution.symbols = symbols;
  i32 spare = 1 << accuracy_log;
  for (u32 symbol = 0; symbol < symbols; ++symbol) {
    const u32 share = ((counts[symbol] << accuracy_log) + total / 2) / total;
    states[symbol] = static_cast<i16>(counts[symbol] == 0 ? 0 : greater(share, 1U));
    spare -= states[symbol];
  }
  // The commonest symbols suffer least from making up the difference.
  while (spare != 0) {
    u32 richest = 0;
    for (u32 symbol = 0; symbol < symbols; ++symbol) {
      richest = greater(richest, static_cast<u32>(states[symbol]) << 8 | symbol);
    }
    const i32 change = greater(spare, -static_cast<i32>(divide_up(richest >> 8, 8U)));
    states[richest & 0xff] = static_cast<i16>(static_cast<i32>(richest >> 8) + change);
    spare -= change;
  }
}

// For a distribution without probabilities of "less than 1".
HR_DEVICE u32 describe_distribution(const Distribution& distribution, SerialBits& bits) {
  bits.put(distribution.accuracy_log - min_accuracy_log, 4);
  for (u32 symbol = 0, remaining = 1U << distribution.accuracy_log; remaining > 0;) {
    const auto count = static_cast<u32>(distribution.counts[symbol++]);
    const u32 value = count + 1;
    const u32 short_width = highest_bit(remaining + 1);
    const u32 short_values = (2U << short_width) - 2 - remaining;
    bits.put(value >> short_width == 0 ? value : value + short_values,
             value < short_values ? short_width : short_width + 1);
    remaining -= count;
    for (u32 zeros = count == 0 ? 3 : 0; zeros == 3; bits.put(zeros, 2)) {
      for (zeros = 0; zeros < 3 && distribution.counts[symbol] == 0; ++symbol) ++zeros;
    }
  }
  return bits.fill_byte();
}

// How a symbol is coded. It sheds low bits of the state until what is left is the rank of one of
// its own states; those run from its count to twice that.
struct alignas(8) FseRule {
  u32 shed_bias;  // The count of bits is the high half of this plus the state.
  u32 rank_bias;

  [[nodiscard]] HR_DEVICE u32 bits_shed(u32 state) const { return (state + shed_bias) >> 16; }
};

// The decoder's table, run backwards. A state here is the decoder's plus the size of the table.
// Lives in shared memory.
template <u32 MaxAccuracyLog>
class FseEncoder {
 public:
  // Uses up `distribution`.
  HR_DEVICE void build(Distribution& distribution) {
    accuracy_log_ = distribution.accuracy_log;
    const u32 size = 1U << distribution.accuracy_log;
    for (u32 symbol = 0, before = 0; symbol < distribution.symbols; ++symbol) {
      if (distribution.counts[symbol] == 0) continue;
      const auto count = static_cast<u32>(greater<i32>(distribution.counts[symbol], 1));
      const u32 most_bits = distribution.accuracy_log - highest_bit(count);
      rules_[symbol] = {(most_bits << 16) - (count << most_bits), before - count};
      before += count;
    }
    build_fse_table(distribution, decoding_, SymbolPayload{});
    for (u32 state = 0; state < size; ++state) {
      const u32 entry = decoding_[state];
      const u32 symbol = (entry >> fse_payload_shift) % Distribution::max_symbols;
      const u32 rank = (entry >> fse_state_shift) + (size >> (entry & fse_bits_mask));
      states_[rules_[symbol].rank_bias + rank] = static_cast<u16>(size + state);
    }
  }

  [[nodiscard]] HR_DEVICE u32 accuracy_log() const { return accuracy_log_; }
  [[nodiscard]] HR_DEVICE FseRule rule_of(u32 symbol) const { return rules_[symbol]; }

  [[nodiscard]] HR_DEVICE u32 next(u32 state, FseRule rule) const {
    return states_[rule.rank_bias + (state >> rule.bits_shed(state))];
  }

  // The symbol's state of lowest rank, from which a decoder would read the most bits.
  [[nodiscard]] HR_DEVICE u32 first_state(u32 symbol) const {
    return next(-rules_[symbol].shed_bias & 0xffff, rules_[symbol]);
  }

 private:
  FseRule rules_[Distribution::max_symbols];
  u32 decoding_[1 << MaxAccuracyLog];
  u16 states_[1 << MaxAccuracyLog];
  u32 accuracy_log_;
};

}  // namespace headrace::codec::zstd
