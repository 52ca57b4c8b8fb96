// Reads the codes of a dynamic Deflate block. A warp builds the tables, and its first lane reads
// the lengths.
#pragma once

#include "headrace/codec/deflate/tile.hpp"

namespace headrace::codec::deflate {

inline constexpr u32 max_dynamic_header_bits =
    CodeCounts::bits + 3 * precode_symbols + (all_symbols + 1) * max_precode_bits;

// `end` is where the reading stopped, whether or not the header is valid.
struct DynamicHeader {
  u32 end;
  bool is_valid;
};

HR_DEVICE DynamicHeader read_code_lengths(BitCursor bits, u32 count, DecodeTables& tables) {
  u32 previous = 0;
  for (u32 done = 0; done < count;) {
    const u32 next = bits.peek();
    const Entry entry = tables.find_in_precode(next);
    const u32 value = entry.value(next);
    bits.skip(entry.all_bits());
    if (!entry.is(Entry::previous_lengths | Entry::zero_lengths)) {
      tables.lengths[done++] = static_cast<u8>(value);
      previous = value;
      continue;
    }
    if (value > count - done || (done == 0 && entry.is(Entry::previous_lengths))) {
      return {bits.position(), false};
    }
    if (entry.is(Entry::zero_lengths)) previous = 0;
    for (u32 i = 0; previous != 0 && i < value; ++i) {
      tables.lengths[done + i] = static_cast<u8>(previous);
    }
    done += value;
  }
  return {bits.position(), true};
}

// Only the first lane's `end` counts.
HR_DEVICE DynamicHeader read_dynamic_header(const Tile& tile, u32 start, DecodeTables& tables) {
  constexpr u32 max_distance_symbols = 30;
  const CodeCounts counts = CodeCounts::unpack(tile.cursor(start).peek());
  start += CodeCounts::bits;
  if (counts.literals > last_length_symbol + 1 || counts.distances > max_distance_symbols) {
    return {start, false};
  }
  const u32 own_length = low_bits(tile.cursor(start + 3 * lane_index()).peek(), 3);
  DynamicHeader header{start + 3 * counts.precodes, false};
  if (!tables.build_precode(lane_index() < counts.precodes ? own_length : 0)) return header;
  if (lane_index() == 0) {
    header = read_code_lengths(tile.cursor(header.end), counts.literals + counts.distances, tables);
  }
  header.is_valid = ballot(header.is_valid) != 0 &&
                    tables.build(counts.literals, counts.distances, Dialect::deflate);
  return header;
}

}  // namespace headrace::codec::deflate
