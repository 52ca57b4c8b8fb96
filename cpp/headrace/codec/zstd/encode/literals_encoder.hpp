// Writes a literals section (RFC 8878, section 3.1.1.3.1) in whichever form is shortest.
#pragma once

#include "headrace/codec/common/code_lengths.hpp"
#include "headrace/codec/zstd/encode/census.hpp"
#include "headrace/codec/zstd/encode/fse_encoder.hpp"
#include "headrace/codec/zstd/frame.hpp"
#include "headrace/codec/zstd/huffman_table.hpp"

namespace headrace::codec::zstd {

struct CodedLiterals {
  u64 header;
  u32 header_bytes;
  Bytes content;
};

// Lives in shared memory.
class LiteralsEncoder {
 public:
  // For one warp.
  HR_DEVICE void fit(const u32* counts, CodeLengthBuilder& builder) {
    const u32 longest = builder.build(counts, byte_values, max_code_bits, lengths_);
    if (lane_index() == 0) tree_bytes_ = describe_tree(longest);
  }

  // For the whole block, a barrier after `fit`. Huffman codes go to `target`, and take less room
  // than the literals.
  HR_DEVICE CodedLiterals encode(Bytes literals, const u32* counts, BitRing& ring, u8* target) {
    const u32 count = literals.size;
    if (count == 0) return uncoded(LiteralsType::raw, count, literals);
    if (counts[literals.data[0]] == count) {
      return uncoded(LiteralsType::rle, count, {literals.data, 1});
    }
    const u32 own_bits = counts[thread_index()] * lengths_[thread_index()];
    const u32 bytes = block_exclusive_sum(own_bits, ring.scan).total / 8 + tree_bytes_;
    if (tree_bytes_ == 0 ||
        bytes + framing_bytes + count / encoder_tuning::least_huffman_gain >= count) {
      return uncoded(LiteralsType::raw, count, literals);
    }
    assign_code();
    sync_block();
    const bool four_streams = count >= least_for_four_streams;
    const Bytes content = write_streams(literals, four_streams, ring, target);
    const u32 size_format = !four_streams ? 0 : count < 1024 ? 1 : count < 16384 ? 2 : 3;
    const u32 header_bytes = greater(size_format + 2, 3U);
    return {static_cast<u32>(LiteralsType::compressed) | size_format << 2 | count << 4 |
                u64{content.size} << (4 * header_bytes + 2),
            header_bytes, content};
  }

 private:
  static constexpr u32 least_for_four_streams = 256;
  static constexpr u32 jump_table_bytes = 6;
  // The jump table, the streams' last bytes, and the longer header.
  static constexpr u32 framing_bytes = jump_table_bytes + 4 + 2;
  static constexpr u32 max_direct_weights = 128;
  static constexpr u32 weight_values = max_code_bits + 1;

  static HR_DEVICE CodedLiterals uncoded(LiteralsType type, u32 count, Bytes content) {
    const auto low = static_cast<u32>(type);
    if (count < 32) return {low | count << 3, 1, content};
    if (count < 4096) return {low | 1U << 2 | count << 4, 2, content};
    return {low | 3U << 2 | count << 4, 3, content};
  }

  [[nodiscard]] HR_DEVICE u32 weight_of(u32 symbol, u32 longest) const {
    return lengths_[symbol] == 0 ? 0 : longest + 1 - lengths_[symbol];
  }

  // Returns the description's size, or 0 if neither form can hold the tree.
  HR_DEVICE u32 describe_tree(u32 longest) {
    u32 stored = byte_values - 1;
    while (lengths_[stored] == 0) --stored;
    const u32 direct = divide_up(stored, 2U);
    const u32 coded = stored > 2 ? code_weights(stored, longest) : direct;
    if (stored > max_direct_weights || coded < direct) {
      tree_[0] = static_cast<u8>(coded);
      return coded < 128 ? 1 + coded : 0;
    }
    tree_[0] = static_cast<u8>(127 + stored);
    for (u32 i = 0; i < stored; i += 2) {
      const u32 second = i + 1 < stored ? weight_of(i + 1, longest) : 0;
      tree_[1 + i / 2] = static_cast<u8>(weight_of(i, longest) << 4 | second);
    }
    return 1 + direct;
  }

  HR_DEVICE u32 code_weights(u32 stored, u32 longest) {
    for (u32& count : weight_counts_) count = 0;
    for (u32 i = 0; i < stored; ++i) weight_counts_[weight_of(i, longest)] += 1;
    // A decoder finds the end by running out of bits, and a lone symbol would take none.
    const u32 padding = weight_counts_[weight_of(0, longest)] == stored ? 1 : 0;
    weight_counts_[weight_of(0, longest) == 0 ? 1 : 0] += padding;
    fit_distribution(weight_counts_, weight_values, stored + padding, max_weights_accuracy_log,
                     distribution_);
    SerialBits bits(tree_ + 1);
    describe_distribution(distribution_, bits);
    weights_.build(distribution_);

    u32 state = weights_.first_state(weight_of(stored - 1, longest));
    u32 other = weights_.first_state(weight_of(stored - 2, longest));
    for (u32 i = stored - 2; i-- > 0;) {
      const FseRule rule = weights_.rule_of(weight_of(i, longest));
      bits.put(state, rule.bits_shed(state));
      const u32 updated = weights_.next(state, rule);
      state = other;
      other = updated;
    }
    bits.put(state, max_weights_accuracy_log);
    bits.put(other, max_weights_accuracy_log);
    bits.put(1, 1);
    return bits.fill_byte();
  }

  // Codes rise from the longest to the shortest, and among equals with the symbol.
  HR_DEVICE void assign_code() {
    const u32 own = thread_index();
    const u32 length = lengths_[own];
    u32 before = 0;
    for (u32 symbol = 0; symbol < byte_values; ++symbol) {
      const u32 other = lengths_[symbol];
      if (other + u32{symbol < own} > length) before += 1U << max_code_bits >> other;
    }
    codes_[own] = static_cast<u16>(before >> (max_code_bits - length) << 4 | length);
  }

  HR_DEVICE Bytes write_streams(Bytes literals, bool four_streams, BitRing& ring, u8* target) {
    BitSink sink(ring, target);
    sink.put({tree_, tree_bytes_});
    if (four_streams) sink.skip(jump_table_bytes);
    const u32 share = four_streams ? divide_up(literals.size, 4U) : literals.size;
    u64 jump_table = 0;
    HR_NO_UNROLL
    for (u32 stream = 0; stream * share < literals.size; ++stream) {
      const u32 start = sink.bytes();
      const u32 first = stream * share;
      write_stream({literals.data + first, lesser(share, literals.size - first)}, sink);
      jump_table |= u64{sink.bytes() - start} << (16 * stream);
    }
    const Bytes content = sink.close();
    if (four_streams && thread_index() == 0) {
      store_little_endian(target + tree_bytes_, jump_table, jump_table_bytes);
    }
    sync_block();
    return content;
  }

  // The last literal comes first.
  HR_DEVICE void write_stream(Bytes literals, BitSink& sink) const {
    for (u32 done = 0; done < literals.size; done += sweep_bytes) {
      const u32 after = done + thread_index() * span_bytes;
      const u32 present = bytes_below(after, literals.size);
      const Words4 span = load_span(literals, static_cast<i32>(literals.size - after - span_bytes));
      u32 pairs[span_bytes / 2];  // Two codes, above five bits for their length.
      u32 bits = 0;
      HR_UNROLL
      for (u32 i = 0; i < span_bytes; i += 2) {
        const u32 first = (present >> i & 1) != 0 ? codes_[byte_of(span, span_bytes - 1 - i)] : 0;
        const u32 second = (present >> i & 2) != 0 ? codes_[byte_of(span, span_bytes - 2 - i)] : 0;
        const u32 length = (first & 15) + (second & 15);
        pairs[i / 2] = (first >> 4 | second >> 4 << (first & 15)) << 5 | length;
        bits += length;
      }
      BitRun run = sink.reserve(bits);
      HR_UNROLL
      for (const u32 pair : pairs) run.put(pair >> 5, pair & 31);
      run.finish();
      sink.flush();
    }
    sink.end_stream();
  }

  u16 codes_[byte_values];  // A code, above four bits for its length.
  u8 lengths_[byte_values];
  u8 tree_[byte_values];
  u32 tree_bytes_;
  u32 weight_counts_[weight_values];
  Distribution distribution_;
  FseEncoder<max_weights_accuracy_log> weights_;
};

}  // namespace headrace::codec::zstd
