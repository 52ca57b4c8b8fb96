// A tile's input in shared memory, read as values of one width. Each value sits in the top bits of
// a word, so that differences wrap and compare as they would at its own width.
#pragma once

#include "headrace/codec/cascaded/lanes.hpp"

namespace headrace::codec::cascaded {

template <u32 WidthLog>
struct StagedValues {
  using L = Lanes<WidthLog>;
  using Word = typename L::Word;

  const Words4* tile;
  u32 count;

  static HR_DEVICE Word value_in(Word word, u32 place) {
    return (word >> (place * L::value_bits)) << L::spare_bits;
  }

  [[nodiscard]] HR_DEVICE Word at(u32 index) const {
    return value_in(reinterpret_cast<const Word*>(tile)[index / L::word_values],
                    index % L::word_values);
  }

  // Gives the value before the lane's own, then those. The last value repeats past the end.
  HR_DEVICE void load(u32 row, Word before_tile, Word (&values)[L::lane_values + 1]) const {
    const u32 first = row + lane_index() * L::lane_values;
    const auto vector = reinterpret_cast<const typename L::Vector*>(tile)[first / L::lane_values];
    values[0] = first == 0 ? before_tile : at(first - 1);
    HR_UNROLL
    for (u32 i = 0; i < L::lane_values; ++i) {
      values[i + 1] = value_in(vector.word[i / L::word_values], i % L::word_values);
    }
    if (row + L::row_values <= count) return;
    const Word last = at(count - 1);
    HR_UNROLL
    for (u32 i = 0; i <= L::lane_values; ++i) {
      if (first + i > count) values[i] = last;
    }
  }
};

}  // namespace headrace::codec::cascaded
