// The tables that turn the next bits of a block into a symbol's meaning. One warp builds them.
#pragma once

#include "headrace/codec/deflate/canonical_code.hpp"
#include "headrace/codec/deflate/tuning.hpp"

namespace headrace::codec::deflate {

// What a symbol means. One of no kind is a literal, or in the precode a length as it stands.
struct Entry {
  static constexpr u32 length = 0x20;
  static constexpr u32 distance = 0x40;
  static constexpr u32 end = 0x80;
  static constexpr u32 invalid = 0x2000;
  static constexpr u32 long_code = 0x4000;
  static constexpr u32 previous_lengths = length;
  static constexpr u32 zero_lengths = distance;

  static HR_DEVICE Entry make(u32 kind, u32 code_bits, const Range& range) {
    return {range.base << 16 | code_bits << 8 | kind | (code_bits + range.extra_bits)};
  }

  [[nodiscard]] HR_DEVICE bool is(u32 kinds) const { return (word & kinds) != 0; }
  [[nodiscard]] HR_DEVICE u32 code_bits() const { return word >> 8 & 31; }
  // With the extra bits.
  [[nodiscard]] HR_DEVICE u32 all_bits() const { return word & 31; }
  [[nodiscard]] HR_DEVICE u32 value(u32 bits) const {
    return (word >> 16) + funnel_right(bits & ~funnel_left(0, ~0U, word), 0, word >> 8);
  }

  u32 word;
};

// Lives in shared memory. The builders accept the same codes as zlib, and the warp can see the
// tables when they return.
class DecodeTables {
 public:
  // Each lane brings the 3-bit length that stands at its place in the header, or 0. This leaves
  // `lengths` zeroed, and the precode in the place of the distance code.
  HR_DEVICE bool build_precode(u32 own_length) {
    if (lane_index() < precode_symbols) {
      lengths[precode_order[lane_index()]] = static_cast<u8>(own_length);
    }
    codes_[1].build(lengths, precode_symbols, [&](u32 symbol, u32 length, u32 rank) {
      const u32 repeat = symbol == repeat_previous ? Entry::previous_lengths : Entry::zero_lengths;
      by_rank_[literal_symbols + rank] =
          Entry::make(symbol < repeat_previous ? 0 : repeat, length, repeat_range(symbol));
    });
    if (!codes_[1].is_complete()) return false;
    for (u32 at = lane_index(); at < all_symbols; at += warp_lanes) lengths[at] = 0;
    fill_quick(true, max_precode_bits);
    return true;
  }

  // From `lengths`, which holds the two lists without a gap.
  HR_DEVICE bool build(u32 literals, u32 distances, Dialect dialect) {
    codes_[0].build(lengths, literals, [&](u32 symbol, u32 length, u32 rank) {
      by_rank_[rank] = literal_entry(symbol, length, dialect);
    });
    codes_[1].build(lengths + literals, distances, [&](u32 symbol, u32 length, u32 rank) {
      const Range range = distance_range(symbol);
      const u32 kind = range.base > max_distance(dialect) ? Entry::invalid : Entry::distance;
      by_rank_[literal_symbols + rank] = Entry::make(kind, length, range);
    });
    for (const CanonicalCode& code : codes_) {
      if (!code.is_complete() && !code.is_trivial()) return false;
    }
    if (lengths[end_of_block] == 0) return false;
    fill_quick(false, tuning::quick_literal_bits);
    fill_quick(true, tuning::quick_distance_bits);
    return true;
  }

  HR_DEVICE void build_fixed(Dialect dialect) {
    for (u32 symbol = lane_index(); symbol < all_symbols; symbol += warp_lanes) {
      lengths[symbol] = static_cast<u8>(fixed_code_bits(symbol));
    }
    build(literal_symbols, distance_symbols, dialect);
  }

  [[nodiscard]] HR_DEVICE Entry find(u32 bits, bool is_distance) const {
    const Entry entry =
        quick_[is_distance ? quick_literals + bits % quick_distances : bits % quick_literals];
    return entry.is(Entry::long_code) ? search(bits, is_distance) : entry;
  }

  [[nodiscard]] HR_DEVICE Entry find_in_precode(u32 bits) const {
    return quick_[quick_literals + low_bits(bits, max_precode_bits)];
  }

  u8 lengths[all_symbols];

 private:
  static constexpr u32 quick_literals = 1U << tuning::quick_literal_bits;
  static constexpr u32 quick_distances = 1U << tuning::quick_distance_bits;
  static_assert(tuning::quick_distance_bits >= max_precode_bits);

  static HR_DEVICE Entry literal_entry(u32 symbol, u32 length, Dialect dialect) {
    if (symbol < end_of_block) return Entry::make(0, length, {symbol, 0});
    if (symbol == end_of_block) return Entry::make(Entry::end, length, {0, 0});
    if (symbol > last_length_symbol) return Entry::make(Entry::invalid, length, {0, 0});
    return Entry::make(Entry::length, length, length_range(symbol, dialect));
  }

  [[nodiscard]] HR_DEVICE Entry search(u32 bits, bool is_distance) const {
    const u32 rank = codes_[is_distance ? 1 : 0].rank_of(bits);
    if (rank == CanonicalCode::no_rank) return Entry::make(Entry::invalid, 1, {0, 0});
    return by_rank_[(is_distance ? literal_symbols : 0) + rank];
  }

  HR_DEVICE void fill_quick(bool is_distance, u32 quick_bits) {
    for (u32 bits = lane_index(); bits < 1U << quick_bits; bits += warp_lanes) {
      const Entry entry = search(bits, is_distance);
      quick_[(is_distance ? quick_literals : 0) + bits] =
          entry.code_bits() > quick_bits ? Entry{Entry::long_code} : entry;
    }
    sync_warp();
  }

  Entry quick_[quick_literals + quick_distances];
  Entry by_rank_[all_symbols];
  CanonicalCode codes_[2];
};

}  // namespace headrace::codec::deflate
