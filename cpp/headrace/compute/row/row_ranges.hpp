// Functions of a range of rows. Order statistics come from a wavelet matrix of the rows' ranks,
// which answers for any range with one step for each bit of a rank.
#pragma once

#include "headrace/compute/row/items.hpp"
#include "headrace/compute/row/number.hpp"

namespace headrace::row {

// The number with the most trailing zeros that is after `first` and not after `last`, or else
// `last`.
template <class Position>
HR_DEVICE Value<Position> roundest_between(Value<i64> first, Value<i64> last) {
  const int zeros = greater(bit_length(static_cast<u64>(first.value ^ last.value)) - 1, 0);
  return {static_cast<i64>(static_cast<u64>(last.value) >> zeros << zeros),
          first.valid && last.valid};
}

// A word of the rows and the nulls among them, and then a level for each bit, the highest first. A
// level's word holds that bit of 32 ranks, and the ones before them. The next level has the ranks
// with a zero first. Nulls rank last.
struct RankMatrix {
  struct Range {
    u32 begin;
    u32 end;
  };

  const u8* bytes;
  u32 rows;
  u32 nulls;

  static HR_DEVICE RankMatrix of(Text text) {
    const u64 head = value_in<u64>({text.bytes, sizeof(u64)});
    return {text.bytes, static_cast<u32>(head), static_cast<u32>(head >> 32)};
  }

  [[nodiscard]] HR_DEVICE int levels() const { return bit_length(rows); }
  [[nodiscard]] HR_DEVICE u64 word_at(int level, u32 row) const {
    return 1 + (static_cast<u64>(level) * ((rows / 32) + 1)) + (row / 32);
  }
  [[nodiscard]] HR_DEVICE u32 zeros_before(int level, u32 row) const {
    const u64 word = value_in<u64>({bytes + (word_at(level, row) * sizeof(u64)), sizeof(u64)});
    const u32 earlier = static_cast<u32>(word) & ((1U << (row % 32)) - 1);
    return row - static_cast<u32>(word >> 32) - headrace::count_ones(earlier);
  }
  // Where those of the range's ranks that have a zero, or a one, are in the next level.
  [[nodiscard]] HR_DEVICE Range zeros_of(int level, Range range) const {
    return {zeros_before(level, range.begin), zeros_before(level, range.end)};
  }
  [[nodiscard]] HR_DEVICE Range ones_of(int level, Range range, Range zeros) const {
    const u32 first = zeros_before(level, rows);
    return {first + range.begin - zeros.begin, first + range.end - zeros.end};
  }
};

// `values` ascend, with their nulls first. `rows` says which row each is from, counting from 0.
template <class Matrix, class T>
HR_DEVICE Value<Matrix> rank_items(Arena arena, Value<Text> values, Value<T> /*type*/,
                                   Value<Text> rows) {
  const Items<T> sorted(values);
  const Items<i64> origins(rows);
  const u32 count = sorted.count;
  RankMatrix matrix{nullptr, count, 0};
  const u64 size = matrix.word_at(matrix.levels(), 0);
  const u8* space = count > 0 ? arena.take((size + count + 1) * sizeof(u64)) : nullptr;
  if (space == nullptr) return {};
  auto* words = reinterpret_cast<u64*>(round_up<u64>(reinterpret_cast<u64>(space), sizeof(u64)));
  auto* ranks = reinterpret_cast<u32*>(words + size);
  u32* with_ones = ranks + count;

  while (matrix.nulls < count && !sorted[matrix.nulls].valid) ++matrix.nulls;
  words[0] = (u64{matrix.nulls} << 32) | count;
  for (u32 i = 0; i < count; ++i) ranks[origins[i].value] = (i + count - matrix.nulls) % count;
  HR_NO_UNROLL
  for (int level = 0; level < matrix.levels(); ++level) {
    u32 ones = 0;
    u64 word = 0;
    HR_NO_UNROLL
    for (u32 row = 0; row < count; ++row) {
      const u32 rank = ranks[row];
      if (((rank >> (matrix.levels() - 1 - level)) & 1) != 0) {
        word |= u64{1} << (row % 32);
        with_ones[ones++] = rank;
      } else {
        ranks[row - ones] = rank;
      }
      if (row % 32 < 31) continue;
      words[matrix.word_at(level, row)] = word;
      word = u64{ones} << 32;
    }
    words[matrix.word_at(level, count)] = word;
    for (u32 i = 0; i < ones; ++i) ranks[count - ones + i] = with_ones[i];
  }
  return {{reinterpret_cast<const u8*>(words), static_cast<u32>(size * sizeof(u64))}, true};
}

// The value that would have this place if the rows from `begin` to `end` were sorted, nulls last.
template <class T>
HR_DEVICE Value<T> nth_item_between(Value<Text> values, Value<Text> ranks, Value<i64> begin,
                                    Value<i64> end, Value<i64> place) {
  if (!ranks.valid || !place.valid || place.value < 0) return {};
  if (place.value >= end.value - begin.value) return {};
  const RankMatrix matrix = RankMatrix::of(ranks.value);
  RankMatrix::Range range{static_cast<u32>(begin.value), static_cast<u32>(end.value)};
  auto skipped = static_cast<u32>(place.value);
  u32 rank = 0;
  HR_NO_UNROLL
  for (int level = 0; level < matrix.levels(); ++level) {
    const RankMatrix::Range zeros = matrix.zeros_of(level, range);
    const bool has_one = skipped >= zeros.end - zeros.begin;
    if (has_one) skipped -= zeros.end - zeros.begin;
    range = has_one ? matrix.ones_of(level, range, zeros) : zeros;
    rank = (2 * rank) + (has_one ? 1 : 0);
  }
  return Items<T>(values).at(i64{rank} + matrix.nulls);
}

// How many of those rows have a value below `bound`.
template <class Count, int or_equal, class T>
HR_DEVICE Value<Count> items_below_between(Value<Text> values, Value<Text> ranks, Value<i64> begin,
                                           Value<i64> end, Value<T> bound) {
  if (!ranks.valid || !bound.valid) return {};
  const RankMatrix matrix = RankMatrix::of(ranks.value);
  const Items<T> sorted(values);
  u32 rank = 0;
  for (u32 above = matrix.rows - matrix.nulls; rank < above;) {
    const u32 middle = (rank + above) / 2;
    const T item = sorted[matrix.nulls + middle].value;
    if (or_equal != 0 ? !total_less(bound.value, item) : total_less(item, bound.value)) {
      rank = middle + 1;
    } else {
      above = middle;
    }
  }
  RankMatrix::Range range{static_cast<u32>(begin.value), static_cast<u32>(end.value)};
  Count count = 0;
  HR_NO_UNROLL
  for (int level = 0; level < matrix.levels(); ++level) {
    const RankMatrix::Range zeros = matrix.zeros_of(level, range);
    const bool has_one = ((rank >> (matrix.levels() - 1 - level)) & 1) != 0;
    if (has_one) count += zeros.end - zeros.begin;
    range = has_one ? matrix.ones_of(level, range, zeros) : zeros;
  }
  return {count, true};
}

}  // namespace headrace::row
