// Decodes the Huffman literals of one segment with a team of four lanes, a stream each.
#pragma once

#include "headrace/codec/zstd/backward_bits.hpp"
#include "headrace/codec/zstd/frame.hpp"
#include "headrace/codec/zstd/huffman_table.hpp"

namespace headrace::codec::zstd {

class LiteralsDecoder {
  static constexpr u32 streams = 4;
  static constexpr u32 symbols_per_step = sizeof(Words4);
  using Bits = BackwardBits<128, symbols_per_step * max_code_bits>;

 public:
  struct Shared {
    HuffmanTable table;
    Bits::Ring rings[streams];
  };

  HR_DEVICE LiteralsDecoder(const Batch& batch, const Segment& segment, u32 member, Shared& shared)
      : shared_(shared),
        input_(input_of(batch.chunks[segment.chunk])),
        output_(in_global_memory(batch.chunks[segment.chunk].output) + segment.literals_at),
        member_(member),
        inherited_tree_at_(segment.huffman_tree_at) {}

  HR_DEVICE void pass(const Block& block) { output_ += block.staged_literals(); }

  HR_DEVICE bool load_tables(const Block& block) {
    if (member_ != 0 || !block.literals.is_huffman()) return true;
    const u32 tree_at =
        block.literals.type == LiteralsType::compressed ? block.literals.begin : inherited_tree_at_;
    inherited_tree_at_ = 0;
    return tree_at == 0 || shared_.table.load(input_, tree_at);
  }

  HR_DEVICE bool decode(const Block& block) {
    const LiteralsSection& section = block.literals;
    if (!section.is_huffman() || (member_ != 0 && !section.four_streams)) return true;
    u32 begin = section.begin;
    u32 end = section.end;
    if (section.type == LiteralsType::compressed) {
      begin += tree_description_bytes(input_.byte_at(begin));
    }
    u32 first = 0;
    u32 count = section.count;
    if (section.four_streams) {
      const u32 jump_table = begin;
      begin += 2 * (streams - 1);
      for (u32 i = 0; i < member_; ++i) begin += input_.word_at(jump_table + 2 * i) & 0xffff;
      const u32 share = divide_up(count, streams);
      if ((streams - 1) * share > count) return false;
      first = member_ * share;
      count = lesser(share, count - first);
      if (member_ < streams - 1) end = begin + (input_.word_at(jump_table + 2 * member_) & 0xffff);
    }
    Bits bits;
    if (begin >= end || end > section.end) return false;
    if (!bits.open(shared_.rings[member_], input_.data + begin, end - begin)) return false;
    decode_stream(bits, output_ + first, count);
    Bits::close();
    return bits.is_exhausted();
  }

 private:
  HR_DEVICE void decode_stream(Bits& bits, u8* to, u32 count) const {
    const u32 head = lesser(count, (16 - misalignment(to, 16)) % 16);
    decode_few(bits, to, head);
    u32 done = head;
    for (; done + symbols_per_step <= count; done += symbols_per_step) {
      bits.refill();
      Words4 symbols;
      HR_UNROLL
      for (u32& word : symbols.word) word = decode_four(bits);
      *reinterpret_cast<Words4*>(to + done) = symbols;
    }
    decode_few(bits, to + done, count - done);
  }

  HR_DEVICE void decode_few(Bits& bits, u8* to, u32 count) const {
    bits.refill();
    HR_NO_UNROLL
    for (u32 i = 0; i < count; ++i) {
      const u32 entry = shared_.table.look_up(bits.peek());
      bits.skip(entry & 0xff);
      to[i] = static_cast<u8>(entry >> 8);
    }
  }

  HR_DEVICE u32 decode_four(Bits& bits) const {
    u64 window = bits.peek();
    u32 symbols = 0;
    u32 entries = 0;
    HR_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      const u32 entry = shared_.table.look_up(window);
      window <<= entry & 63;
      entries += entry;
      symbols = funnel_right(symbols, entry >> 8, 8);
    }
    bits.skip(entries & 0xff);
    return symbols;
  }

  Shared& shared_;
  Bytes input_;
  u8* output_;
  u32 member_;
  u32 inherited_tree_at_;  // 0 once the table is loaded.
};

}  // namespace headrace::codec::zstd
