// The prefix code that a list of lengths defines: symbols take codes in order of length, then of
// number. A symbol's place in that order is its rank.
#pragma once

#include "headrace/codec/deflate/format.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::codec::deflate {

HR_DEVICE u32 reverse_bits(u32 value) {
#ifdef __CUDACC__
  return __brev(value);
#else
  value = (value & 0x55555555U) << 1 | (value >> 1 & 0x55555555U);
  value = (value & 0x33333333U) << 2 | (value >> 2 & 0x33333333U);
  return swap_bytes((value & 0x0f0f0f0fU) << 4 | (value >> 4 & 0x0f0f0f0fU));
#endif
}

// Lives in shared memory.
class CanonicalCode {
 public:
  static constexpr u32 no_rank = 0xffffffffU;

  // A warp calls this once it can see `lengths`. It calls `visit(symbol, length, rank)` for each
  // symbol that has a code, and can see what that wrote on return.
  template <class Visit>
  HR_DEVICE void build(const u8* lengths, u32 symbols, const Visit& visit) {
    lay_out(lengths, symbols);
    for (u32 row = 0; row < symbols; row += warp_lanes) {
      const u32 symbol = row + lane_index();
      const u32 length = symbol < symbols ? lengths[symbol] : 0;
      const u32 first_rank = next_ranks_[length];
      const u32 peers = match_any(length);
      const u32 rank = first_rank + count_ones(peers & lanes_below());
      sync_warp();
      if (peers >> lane_index() == 1) next_ranks_[length] = rank + 1;
      if (length != 0) visit(symbol, length, rank);
      sync_warp();
    }
  }

  [[nodiscard]] HR_DEVICE bool is_complete() const {
    return limits_[max_code_bits] == 1U << max_code_bits;
  }

  // No code at all, or a single one of one bit.
  [[nodiscard]] HR_DEVICE bool is_trivial() const {
    return limits_[max_code_bits] == limits_[1] && limits_[1] < 1U << max_code_bits;
  }

  // Codes enter the stream from their highest bit, so this one is reversed.
  [[nodiscard]] HR_DEVICE u32 bits_of(u32 length, u32 rank) const {
    return reverse_bits(rank - rank_less_code_[length]) >> (32 - length);
  }

  // The rank of the code with which `bits` begin.
  [[nodiscard]] HR_DEVICE u32 rank_of(u32 bits) const {
    const u32 code = reverse_bits(bits) >> (32 - max_code_bits);
    u32 shorter = 0;
    HR_UNROLL
    for (u32 step = 8; step > 0; step /= 2) shorter += code >= limits_[shorter + step] ? step : 0;
    if (shorter == max_code_bits) return no_rank;
    return rank_less_code_[shorter + 1] + (code >> (max_code_bits - 1 - shorter));
  }

 private:
  HR_DEVICE void lay_out(const u8* lengths, u32 symbols) {
    const u32 own = lane_index();
    if (own <= max_code_bits) next_ranks_[own] = 0;
    sync_warp();
    for (u32 symbol = own; symbol < symbols; symbol += warp_lanes) {
      atomic_add(next_ranks_ + lengths[symbol], 1U);
    }
    sync_warp();
    u32 rank = 0;
    u32 start = 0;
    if (own <= max_code_bits) {
      for (u32 length = 1; length < own; ++length) {
        rank += next_ranks_[length];
        start += next_ranks_[length] << (max_code_bits - length);
      }
      limits_[own] = own == 0 ? 0 : start + (next_ranks_[own] << (max_code_bits - own));
      rank_less_code_[own] = rank - (start >> (max_code_bits - own));
    }
    sync_warp();
    if (own <= max_code_bits) next_ranks_[own] = rank;
    sync_warp();
  }

  // By length. A limit is the end of that length's codes, when all are padded to 15 bits.
  u32 limits_[max_code_bits + 1];
  u32 rank_less_code_[max_code_bits + 1];
  u32 next_ranks_[max_code_bits + 1];
};

}  // namespace headrace::codec::deflate
