// A warp writes a planned tile in shared memory. Lanes join the fields of each word of their input,
// and add them to the zeroed tile with atomics.
#pragma once

#include "headrace/codec/cascaded/planner.hpp"

namespace headrace::codec::cascaded {

class TilePacker {
 public:
  HR_DEVICE TilePacker(const Plan& plan, const Words4* input, Words4* output)
      : layout_(plan.layout), base_(plan.base), input_(input), output_(output) {}

  // All lanes see the tile on return.
  HR_DEVICE void pack() const {
    for (u32 i = lane_index(); i * pieces::vector_bytes < layout_.bytes(); i += warp_lanes) {
      output_[i] = {};
    }
    sync_warp();
    with_width(layout_.width_log, [&](auto width) {
      if (layout_.marks == Marks::all) {
        pack_values<width.value, false>();
      } else {
        pack_values<width.value, true>();
      }
    });
    if (lane_index() < layout_.tail_bytes()) {
      const u32 at = layout_.content_bytes - layout_.tail_bytes() + lane_index();
      put(8 * (layout_.tail_at() + lane_index()), u32{reinterpret_cast<const u8*>(input_)[at]});
    }
    sync_warp();
  }

 private:
  HR_DEVICE void put(u32 bit, u32 value) const {
    u32* words = reinterpret_cast<u32*>(output_) + bit / 32;
    const u32 low = value << bit % 32;
    const u32 high = funnel_left(value, 0, bit);
    if (low != 0) atomic_or(words, low);
    if (high != 0) atomic_or(words + 1, high);
  }

  HR_DEVICE void put(u32 bit, u64 value) const {
    put(bit, static_cast<u32>(value));
    if (value >> 32 != 0) put(bit + 32, static_cast<u32>(value >> 32));
  }

  HR_DEVICE void put_header(u64 base, u64 seed) const {
    put(0, layout_.header());
    if (layout_.marks != Marks::all) put(8 * fixed_header_bytes, layout_.field_count);
    put(8 * layout_.base_at(), base);
    if (layout_.is_delta) put(8 * layout_.seed_at(), seed);
  }

  HR_DEVICE void put_marks(u32 marks, u32 first, u32 rank) const {
    const u32 start = 8 * layout_.marks_at();
    if (layout_.marks == Marks::bitmap) {
      put(start + first, marks);
      return;
    }
    for (; marks != 0; marks &= marks - 1, ++rank) {
      put(start + rank * layout_.index_bits(), first + static_cast<u32>(trailing_zeros(marks)));
    }
  }

  template <u32 WidthLog, bool HasMarks>
  HR_DEVICE void pack_values() const {
    using L = Lanes<WidthLog>;
    using Word = typename L::Word;
    const StagedValues<WidthLog> staged{input_, layout_.value_count()};
    const u32 bits = layout_.field_bits;
    const u32 first_bit = 8 * layout_.fields_at();
    const u32 low_zeros = layout_.shift + L::spare_bits;
    const Word base = static_cast<Word>(base_);
    // Either seed marks the first value, and a delta's makes its field zero.
    const Word seed = layout_.is_delta ? staged.at(0) - base : ~staged.at(0);
    if (lane_index() == 0) put_header(base >> L::spare_bits, seed >> L::spare_bits);

    u32 fields_before_row = 0;
    HR_NO_UNROLL
    for (u32 row = 0; row < staged.count; row += L::row_values) {
      const u32 first = row + lane_index() * L::lane_values;
      Word values[L::lane_values + 1];
      staged.load(row, seed, values);
      u32 rank = first;
      if constexpr (HasMarks) {
        u32 marks = 0;
        HR_UNROLL
        for (u32 i = 0; i < L::lane_values; ++i) marks |= u32{values[i + 1] != values[i]} << i;
        const BlockSum<u32> sum = pieces::scan_lanes<u32>(count_ones(marks));
        rank = fields_before_row + sum.before;
        fields_before_row += sum.total;
        put_marks(marks, first, rank);
      }
      if (bits == 0) continue;

      u32 bit = first_bit + rank * bits;
      HR_UNROLL
      for (u32 word = 0; word < L::lane_words; ++word) {
        Word fields = 0;
        u32 filled = 0;
        HR_UNROLL
        for (u32 i = word * L::word_values; i < (word + 1) * L::word_values; ++i) {
          const Word origin = layout_.is_delta ? values[i] + base : base;
          if (HasMarks ? values[i + 1] != values[i] : first + i < staged.count) {
            fields |= (values[i + 1] - origin) >> low_zeros << filled;
            filled += bits;
          }
        }
        put(bit, fields);
        bit += filled;
      }
    }
  }

  TileLayout layout_;
  u64 base_;
  const Words4* input_;
  Words4* output_;
};

}  // namespace headrace::codec::cascaded
