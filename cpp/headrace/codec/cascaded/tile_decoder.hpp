// A warp decodes one tile from shared memory, a row at a time. Each lane finds the fields of its 16
// bytes by counting the marks before them, and a prefix sum undoes the deltas.
#pragma once

#include "headrace/codec/cascaded/format.hpp"
#include "headrace/codec/cascaded/lanes.hpp"
#include "headrace/codec/pieces/warp_folds.hpp"

namespace headrace::codec::cascaded {

struct DecoderSpace {
  // The lanes of a last row may read past the tile, as far as a full tile's fields would reach.
  Words4 tile[(tile_bytes + longest_header_bytes) / pieces::vector_bytes + 3];
  u32 marks[tile_bytes / 32];
  u16 marks_before[tile_bytes / 32];
};

class TileDecoder {
 public:
  HR_DEVICE explicit TileDecoder(DecoderSpace& space) : space_(space) {}

  // `bytes` is less than `content_bytes`. Returns whether the tile is valid.
  HR_DEVICE bool decode(const u8* input, u32 bytes, u8* output, u32 content_bytes) {
    skew_ = misalignment(input, pieces::vector_bytes);
    sync_warp();
    pieces::stage_vectors(space_.tile, input - skew_, skew_ + bytes);
    layout_ = TileLayout::from_header(read(bit_of(0)), content_bytes);
    const bool has_marks = layout_.marks != Marks::all;
    if (has_marks) layout_.field_count = read(bit_of(fixed_header_bytes)) & 0xffff;
    if (!layout_.is_valid() || layout_.bytes() != bytes) return false;
    if (has_marks && !read_marks()) return false;

    with_width(layout_.width_log, [&](auto width) {
      if (has_marks) {
        write_values<width.value, true>(output);
      } else {
        write_values<width.value, false>(output);
      }
    });
    if (lane_index() < layout_.tail_bytes()) {
      output[content_bytes - layout_.tail_bytes() + lane_index()] =
          static_cast<u8>(read(bit_of(layout_.tail_at() + lane_index())));
    }
    return true;
  }

 private:
  [[nodiscard]] HR_DEVICE u32 bit_of(u32 byte) const { return 8 * (skew_ + byte); }

  [[nodiscard]] HR_DEVICE u32 read(u32 bit) const {
    const u32* words = reinterpret_cast<const u32*>(space_.tile) + bit / 32;
    return funnel_right(words[0], words[1], bit);
  }

  // At least the low `count` bits are right.
  template <class Word>
  [[nodiscard]] HR_DEVICE Word read(u32 bit, u32 count) const {
    if constexpr (sizeof(Word) == 8) {
      if (count > 32) return u64{read(bit + 32)} << 32 | read(bit);
    }
    return read(bit);
  }

  // Leaves a bitmap in the space, with the number of marks before each of its words.
  HR_DEVICE bool read_marks() {
    const u32 values = layout_.value_count();
    const u32 words = (tile_bytes / 32) >> layout_.width_log;
    const bool is_list = layout_.marks == Marks::list;
    if (is_list && !spread_list(words)) return false;
    u32 count = 0;
    for (u32 word = lane_index(); word < round_up(words, warp_lanes); word += warp_lanes) {
      u32 marks = 0;
      if (32 * word < values) {
        marks = is_list ? space_.marks[word] : read(bit_of(layout_.marks_at() + 4 * word));
        if (values - 32 * word < 32) marks = low_bits(marks, values - 32 * word);
      }
      const BlockSum<u32> sum = pieces::scan_lanes<u32>(count_ones(marks));
      space_.marks[word] = marks;
      space_.marks_before[word] = static_cast<u16>(count + sum.before);
      count += sum.total;
    }
    sync_warp();
    return count == layout_.field_count && (space_.marks[0] & 1) != 0;
  }

  HR_DEVICE bool spread_list(u32 words) {
    for (u32 word = lane_index(); word < words; word += warp_lanes) space_.marks[word] = 0;
    sync_warp();
    const u32 bits = layout_.index_bits();
    bool ascends = true;
    for (u32 i = lane_index(); i < layout_.field_count; i += warp_lanes) {
      const u32 pair = read(bit_of(layout_.marks_at()) + i * bits - bits);
      const u32 index = low_bits(pair >> bits, bits);
      ascends &= i == 0 || low_bits(pair, bits) < index;
      atomic_or(&space_.marks[index / 32], 1U << index % 32);
    }
    sync_warp();
    return ballot(!ascends) == 0;
  }

  template <u32 WidthLog, bool HasMarks>
  HR_DEVICE void write_values(u8* output) const {
    using L = Lanes<WidthLog>;
    using Word = typename L::Word;
    const u32 count = layout_.value_count();
    const u32 bits = layout_.field_bits;
    const u32 first_bit = bit_of(layout_.fields_at());
    const Word field_mask = bits == 0 ? 0 : ~Word{0} >> (L::word_bits - bits);
    const Word base = read<Word>(bit_of(layout_.base_at()), L::value_bits);
    Word carry = read<Word>(bit_of(layout_.seed_at()), L::value_bits);

    HR_NO_UNROLL
    for (u32 row = 0; row < count; row += L::row_values) {
      const u32 first = row + lane_index() * L::lane_values;
      u32 marks = ~0U;
      u32 rank = first;
      if constexpr (HasMarks) {
        const u32 word = space_.marks[first / 32];
        marks = word >> first % 32;
        rank = space_.marks_before[first / 32] + count_ones(low_bits(word, first % 32));
      }

      // An unmarked value stays on the field before it.
      Word values[L::lane_values];
      u32 bit = first_bit + rank * bits - bits;
      Word window = 0;
      HR_UNROLL
      for (u32 i = 0; i < L::lane_values; ++i) {
        const u32 step = ((marks >> i) & 1) != 0 ? bits : 0;
        bit += step;
        window = i % L::word_values == 0 ? read<Word>(bit, bits) : window >> step;
        values[i] = base + ((window & field_mask) << layout_.shift);
      }
      if (layout_.is_delta) add_up(values, marks, carry);

      typename L::Vector vector{};
      HR_UNROLL
      for (u32 i = 0; i < L::lane_values; ++i) {
        vector.word[i / L::word_values] |= (values[i] & L::value_mask)
                                           << (i % L::word_values * L::value_bits);
      }
      if (first < count) {
        pieces::store_vector(output + (first << WidthLog), bit_cast<Words4>(vector),
                             (count - first) << WidthLog);
      }
    }
  }

  template <class Word, u32 Count>
  static HR_DEVICE void add_up(Word (&values)[Count], u32 marks, Word& carry) {
    Word sum = 0;
    HR_UNROLL
    for (u32 i = 0; i < Count; ++i) {
      if (((marks >> i) & 1) != 0) sum += values[i];
      values[i] = sum;
    }
    const BlockSum<Word> row = pieces::scan_lanes(sum);
    HR_UNROLL
    for (Word& value : values) value += carry + row.before;
    carry += row.total;
  }

  DecoderSpace& space_;
  TileLayout layout_{};
  u32 skew_ = 0;
};

}  // namespace headrace::codec::cascaded
