// A warp surveys a tile once, and from the ranges of its values and their steps knows the exact
// size of every combination of runs and deltas.
#pragma once

#include "headrace/codec/cascaded/format.hpp"
#include "headrace/codec/cascaded/staged_values.hpp"
#include "headrace/codec/pieces/warp_folds.hpp"

namespace headrace::codec::cascaded {

struct Plan {
  TileLayout layout;
  u64 base;  // In the top bits of the width's word.
};

template <u32 WidthLog>
class Planner {
  using L = Lanes<WidthLog>;
  using Word = typename L::Word;
  using Signed = typename L::Signed;

 public:
  // The content holds at least one value.
  HR_DEVICE Planner(const Words4* tile, u32 content_bytes)
      : values_{tile, content_bytes >> WidthLog}, content_bytes_(content_bytes) {
    survey();
  }

  [[nodiscard]] HR_DEVICE Plan best() const {
    Plan best = candidate(false, false, offsets_);
    if (changes_ == 0) return best;
    Range all_steps = steps_;
    if (changes_ + 1 < values_.count) all_steps.add(0);
    keep_smaller(best, candidate(true, false, all_steps));
    keep_smaller(best, candidate(false, true, offsets_));
    keep_smaller(best, candidate(true, true, steps_));
    return best;
  }

 private:
  struct Range {
    Signed least = static_cast<Signed>(~Word{0} >> 1);
    Signed greatest = ~least;

    HR_DEVICE void add(Word value) {
      least = lesser(least, static_cast<Signed>(value));
      greatest = greater(greatest, static_cast<Signed>(value));
    }

    HR_DEVICE void merge_lanes() {
      least = pieces::least_of_lanes(least);
      greatest = pieces::greatest_of_lanes(greatest);
    }
  };

  HR_DEVICE void survey() {
    first_ = values_.at(0);
    Word step_bits = 0;
    HR_NO_UNROLL
    for (u32 row = 0; row < values_.count; row += L::row_values) {
      Word values[L::lane_values + 1];
      values_.load(row, first_, values);
      HR_UNROLL
      for (u32 i = 1; i <= L::lane_values; ++i) {
        offsets_.add(values[i] - first_);
        const Word step = values[i] - values[i - 1];
        step_bits |= step;
        if (step != 0) {
          steps_.add(step);
          changes_ += 1;
        }
      }
    }
    offsets_.merge_lanes();
    steps_.merge_lanes();
    changes_ = pieces::sum_of_lanes(changes_);
    step_bits = pieces::union_of_lanes(step_bits);
    if (step_bits != 0) low_zeros_ = bit_length(step_bits & (0 - step_bits)) - 1;
  }

  static HR_DEVICE u32 bit_length(Word word) { return L::word_bits - leading_zeros(word); }

  [[nodiscard]] HR_DEVICE Plan candidate(bool is_delta, bool has_runs, Range range) const {
    const Word least = static_cast<Word>(range.least);
    const Word span = static_cast<Word>(range.greatest) - least;
    TileLayout layout{.content_bytes = content_bytes_,
                      .width_log = WidthLog,
                      .is_delta = is_delta,
                      .marks = Marks::all,
                      .field_bits = bit_length(span >> low_zeros_),
                      .shift = low_zeros_ - L::spare_bits,
                      .field_count = has_runs ? changes_ + 1 : values_.count};
    if (has_runs) {
      layout.marks = layout.list_bytes() < layout.bitmap_bytes() ? Marks::list : Marks::bitmap;
    }
    return {layout, is_delta ? least : static_cast<Word>(first_ + least)};
  }

  static HR_DEVICE void keep_smaller(Plan& best, const Plan& other) {
    if (other.layout.bytes() < best.layout.bytes()) best = other;
  }

  StagedValues<WidthLog> values_;
  u32 content_bytes_;
  Word first_ = 0;
  // Signed distances from the first value suit signed and unsigned values alike.
  Range offsets_;
  Range steps_;  // Those that are not zero.
  u32 changes_ = 0;
  u32 low_zeros_ = L::spare_bits;
};

HR_DEVICE Plan plan_tile(const Words4* tile, u32 content_bytes, u32 width_log) {
  return with_width(width_log,
                    [&](auto width) { return Planner<width.value>(tile, content_bytes).best(); });
}

}  // namespace headrace::codec::cascaded
