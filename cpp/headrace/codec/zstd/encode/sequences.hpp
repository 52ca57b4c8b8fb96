// Turns the matches of a parse into sequences and their codes, a few for each thread.
#pragma once

#include "headrace/codec/zstd/encode/parses.hpp"
#include "headrace/codec/zstd/repeat_offsets.hpp"
#include "headrace/codec/zstd/sequence_codes.hpp"

namespace headrace::codec::zstd {

inline constexpr u32 group_sequences = 4;
inline constexpr u32 sweep_sequences = group_sequences * encoder_threads;

HR_DEVICE u32 literals_length_code(u32 length) {
  if (length >= 64) return highest_bit(length) + 19;
  return lesser(lesser(lesser(length, 8 + length / 2), lesser(14 + length / 4, 18 + length / 8)),
                24U);
}

HR_DEVICE u32 match_length_code(u32 length) {
  const u32 over = length - 3;
  if (over >= 128) return highest_bit(over) + 36;
  return lesser(lesser(lesser(over, 16 + over / 2), lesser(26 + over / 4, 32 + over / 8)),
                lesser(36 + over / 16, 42U));
}

HR_DEVICE u32 code_of(const Sequence& sequence, u32 field) {
  if (field == offset) return highest_bit(sequence.offset);
  return field == literals_length ? literals_length_code(sequence.literals)
                                  : match_length_code(sequence.match);
}

HR_DEVICE u32 offset_value_of(const OffsetHistory& history, u32 distance, bool has_literals) {
  if (has_literals && distance == history.recent[0]) return 1;
  if (distance == history.recent[1]) return has_literals ? 2 : 1;
  if (distance == history.recent[2]) return has_literals ? 3 : 2;
  return distance + 3;
}

// Reads sequences from the last to the first, as they are written, and `first` counts that way too.
// It is a multiple of the group's size. The offsets that come back are their raw values.
//
// A thread learns the recent offsets from the one group that precedes its own, and holds 0 for
// those that it has not learnt. The owner of that group knew at least as much at each step, so what
// this thread learns is true.
HR_DEVICE void read_group(Parse parse, u32 first, Sequence (&group)[group_sequences]) {
  OffsetHistory history{};
  u32 previous_end = 0;
  HR_UNROLL
  for (u32 step = 1; step <= 2 * group_sequences; ++step) {
    const u32 i = 2 * group_sequences - step;
    if (first + i >= parse.count) continue;
    const Match match = parse.matches[parse.count - 1 - first - i];
    const u32 literals = match.start - previous_end;
    const u32 value = offset_value_of(history, match.offset, literals > 0);
    history.apply(value, literals > 0);
    previous_end = match.start + match.length;
    if (i < group_sequences) group[i] = {literals, match.length, value};
  }
}

}  // namespace headrace::codec::zstd
