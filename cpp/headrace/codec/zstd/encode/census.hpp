// Counts the symbols that a parse would have to code, and estimates their size. The whole block
// makes each call.
#pragma once

#include "headrace/codec/zstd/encode/sequences.hpp"
#include "headrace/codec/zstd/fse.hpp"

namespace headrace::codec::zstd {

inline constexpr u32 byte_values = 256;
static_assert(byte_values == encoder_threads, "a thread looks after each value");

// Which bytes of a segment are literals. Lives in shared memory.
class LiteralMap {
 public:
  // Returns their count.
  HR_DEVICE u32 mark(u32 size, Parse parse, ScanScratch& scan) {
    for (u32 i = thread_index(); 32 * i < size; i += encoder_threads) matched_[i] = 0;
    sync_block();
    u32 matched_bytes = 0;
    for (u32 i = thread_index(); i < parse.count; i += encoder_threads) {
      const Match match = parse.matches[i];
      const u32 last = match.start + match.length - 1;
      u32 bits = ~0U << (match.start % 32);
      for (u32 word = match.start / 32; word < last / 32; ++word, bits = ~0U) {
        atomic_or(matched_ + word, bits);
      }
      atomic_or(matched_ + last / 32, bits & ~0U >> (31 - last % 32));
      matched_bytes += match.length;
    }
    return size - block_exclusive_sum(matched_bytes, scan).total;
  }

  HR_DEVICE void count(Bytes segment, u32* counts) const {
    for (u32 at = thread_index() * span_bytes; at < segment.size; at += sweep_bytes) {
      const u32 literals = literals_in_span(at, segment.size);
      const Words4 span = load_span(segment, static_cast<i32>(at));
      HR_UNROLL
      for (u32 i = 0; i < span_bytes; ++i) {
        if ((literals >> i & 1) != 0) atomic_add(counts + byte_of(span, i), 1U);
      }
    }
  }

  HR_DEVICE Bytes gather(Bytes segment, BitSink sink) const {
    for (u32 sweep = 0; sweep < segment.size; sweep += sweep_bytes) {
      const u32 at = sweep + thread_index() * span_bytes;
      const u32 literals = at < segment.size ? literals_in_span(at, segment.size) : 0;
      const Words4 span = load_span(segment, static_cast<i32>(at));
      BitRun run = sink.reserve(8 * count_ones(literals));
      HR_UNROLL
      for (u32 word = 0; word < 4; ++word) {
        const u32 wanted = literals >> (4 * word) & 15;
        u32 packed = 0;
        HR_UNROLL
        for (u32 i = 1; i <= 4; ++i) {
          if ((wanted >> (4 - i) & 1) != 0) packed = packed << 8 | byte_of(span, 4 * word + 4 - i);
        }
        run.put(packed, 8 * count_ones(wanted));
      }
      run.finish();
      sink.flush();
    }
    return sink.close();
  }

 private:
  [[nodiscard]] HR_DEVICE u32 literals_in_span(u32 position, u32 size) const {
    return ~matched_[position / 32] >> (position % 32) & bytes_below(position, size);
  }

  u32 matched_[segment_bytes / 32];
};

// Lives in shared memory.
struct Census {
  // Returns the price of the segment when it is parsed so.
  HR_DEVICE u32 take(Bytes segment, Parse parse, LiteralMap& map, ScanScratch& scan) {
    const u32 thread = thread_index();
    const u32 own_field = thread / Distribution::max_symbols;
    const u32 own_code = thread % Distribution::max_symbols;
    literals[thread] = 0;
    if (own_field < field_count) codes[own_field][own_code] = 0;
    const u32 literal_count = map.mark(segment.size, parse, scan);
    map.count(segment, literals);
    count_codes(parse);
    sync_block();

    u32 price = 0;
    if (const u32 count = literals[thread]; count > 0) {
      const u32 least = count == literal_count ? 0 : price_of_bit;
      price = count * greater(symbol_price(count, literal_count), least) + weight_price;
    }
    if (const u32 count = own_field < field_count ? codes[own_field][own_code] : 0; count > 0) {
      const u32 extra = extra_bits_of(own_field, own_code) * price_of_bit;
      price += count * (symbol_price(count, parse.count) + extra) + probability_price;
    }
    return block_exclusive_sum(price, scan).total;
  }

  u32 literals[byte_values];
  u32 codes[field_count][Distribution::max_symbols];

 private:
  // About what one more symbol adds to the description of a table.
  static constexpr u32 weight_price = 3 * price_of_bit;
  static constexpr u32 probability_price = 6 * price_of_bit;

  HR_DEVICE void count_codes(Parse parse) {
    for (u32 at = thread_index() * group_sequences; at < parse.count; at += sweep_sequences) {
      Sequence group[group_sequences] = {};
      read_group(parse, at, group);
      HR_UNROLL
      for (u32 i = 0; i < group_sequences; ++i) {
        if (at + i >= parse.count) break;
        HR_UNROLL
        for (u32 field = 0; field < field_count; ++field) {
          atomic_add(codes[field] + code_of(group[i], field), 1U);
        }
      }
    }
  }
};

}  // namespace headrace::codec::zstd
