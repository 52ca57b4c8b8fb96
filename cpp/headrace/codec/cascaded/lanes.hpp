// How a warp holds values of one width: a row is 16 bytes for each lane, in words of 32 or 64 bits.
#pragma once

#include "headrace/codec/pieces/moves.hpp"

namespace headrace::codec::cascaded {

template <u32 WidthLog>
struct Arithmetic {
  using Word = u32;
  using Signed = i32;
};

template <>
struct Arithmetic<3> {
  using Word = u64;
  using Signed = i64;
};

template <u32 WidthLog>
struct Lanes : Arithmetic<WidthLog> {
  using Word = typename Arithmetic<WidthLog>::Word;
  static constexpr u32 value_bits = 8 << WidthLog;
  static constexpr u32 word_bits = 8 * sizeof(Word);
  static constexpr u32 spare_bits = word_bits - value_bits;
  static constexpr u32 word_values = word_bits / value_bits;
  static constexpr u32 lane_words = pieces::vector_bytes / sizeof(Word);
  static constexpr u32 lane_values = lane_words * word_values;
  static constexpr u32 row_values = warp_lanes * lane_values;
  static constexpr Word value_mask = ~Word{0} >> spare_bits;

  struct alignas(pieces::vector_bytes) Vector {
    Word word[lane_words];
  };
};

template <u32 Value>
struct WidthLog {
  static constexpr u32 value = Value;
};

template <class Work>
HR_DEVICE auto with_width(u32 width_log, Work work) {
  if (width_log == 3) return work(WidthLog<3>{});
  if (width_log == 2) return work(WidthLog<2>{});
  if (width_log == 1) return work(WidthLog<1>{});
  return work(WidthLog<0>{});
}

}  // namespace headrace::codec::cascaded
