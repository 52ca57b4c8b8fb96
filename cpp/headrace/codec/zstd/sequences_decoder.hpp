// Turns the sequences of one segment into records, with a team of four lanes. Three build a table
// each. The fourth follows the FSE states, the one serial chain in a block, and does nothing else:
// table entries are laid out so that the sum of three is a record.
#pragma once

#include "headrace/codec/zstd/backward_bits.hpp"
#include "headrace/codec/zstd/frame.hpp"
#include "headrace/codec/zstd/fse.hpp"
#include "headrace/codec/zstd/sequence_codes.hpp"

namespace headrace::codec::zstd {

class SequencesDecoder {
  static constexpr u32 records_per_step = sizeof(Words4);
  static constexpr u32 max_state_bits = 9 + 8 + 9;
  static constexpr u32 max_extra_bits = 16 + 31 + 16;
  static constexpr u32 table_starts_apart = 512;
  using Bits = BackwardBits<512, records_per_step*(max_state_bits + max_extra_bits)>;
  static_assert(record::state_bits_mask == fse_bits_mask);

 public:
  struct Shared {
    u32 tables[2 * table_starts_apart + 256];
    u32 accuracy_logs[field_count];
    union {
      Distribution distributions[field_count + 1];
      Bits::Ring ring;
    };
  };

  HR_DEVICE SequencesDecoder(const Batch& batch, const Segment& segment, u32 member, Shared& shared)
      : batch_(batch),
        shared_(shared),
        input_(input_of(batch.chunks[segment.chunk])),
        next_record_(segment.first_sequence),
        member_(member),
        inherited_modes_at_(member < field_count ? segment.sequence_modes_at[member] : 0) {}

  HR_DEVICE void pass(const Block& block) { next_record_ += block.sequences; }

  HR_DEVICE bool load_tables(const Block& block) {
    if (block.sequences == 0) return true;
    u32 modes_at = block.sequence_modes_at;
    if (member_ < field_count && table_mode(input_.data[modes_at], member_) == TableMode::repeat) {
      if (inherited_modes_at_ == 0) return true;
      modes_at = inherited_modes_at_;
    }
    inherited_modes_at_ = 0;

    // A description's length shows only when it is read, so each lane reads those before its own.
    const u32 modes = input_.data[modes_at];
    position_ = modes_at + 1;
    for (u32 field = 0; field < field_count && field <= member_; ++field) {
      if (!read_description(field, table_mode(modes, field))) return false;
    }
    if (member_ == field_count) return position_ < block.end;
    Distribution& distribution = shared_.distributions[member_];
    shared_.accuracy_logs[member_] = distribution.accuracy_log;
    build_fse_table(distribution, table_of(member_), RecordPart{member_});
    return true;
  }

  HR_DEVICE bool decode(const Block& block) {
    if (block.sequences == 0 || member_ != field_count) return true;
    Chain chain;
    if (!chain.bits.open(shared_.ring, input_.data + position_, block.end - position_))
      return false;
    read_initial_states(chain);
    u16* low = batch_.records_low + next_record_;
    u8* high = batch_.records_high + next_record_;
    const u32 count = block.sequences;
    u32 done = lesser(count, static_cast<u32>(-next_record_ % records_per_step));
    decode_few(chain, low, high, done);
    for (; done + records_per_step <= count; done += records_per_step) {
      decode_step(chain, low + done, high + done);
    }
    decode_few(chain, low + done, high + done, count - done);
    Bits::close();
    // The last sequence is followed by no states.
    chain.bits.put_back(chain.previous & fse_bits_mask);
    return chain.bits.is_exhausted();
  }

 private:
  struct RecordPart {
    u32 field;
    HR_DEVICE u32 operator()(u32 code) const { return record_part(field, code); }
  };

  struct Chain {
    Bits bits;
    u32 entries[field_count];
    u32 previous;  // Its low bits count the state bits that were read last.
  };

  // The offsets' table is the smallest, and comes last.
  [[nodiscard]] HR_DEVICE u32* table_of(u32 field) const {
    return shared_.tables + (field == offset ? 2 : field / 2) * table_starts_apart;
  }

  HR_DEVICE bool read_description(u32 field, TableMode mode) {
    const FieldRules& rules = field_rules[field];
    Distribution& distribution = shared_.distributions[member_];
    if (mode == TableMode::fse_compressed) {
      return read_distribution(input_, position_, rules.max_accuracy_log, rules.codes,
                               distribution);
    }
    if (mode == TableMode::rle) {
      const u32 code = input_.byte_at(position_++);
      if (code >= rules.codes) return false;
      distribution.accuracy_log = 0;
      distribution.symbols = code + 1;
      for (u32 i = 0; i <= code; ++i) distribution.counts[i] = i == code ? 1 : 0;
    } else if (mode == TableMode::predefined && field == member_) {
      distribution.accuracy_log = rules.default_accuracy_log;
      distribution.symbols = rules.default_codes;
      for (u32 i = 0; i < rules.default_codes; ++i) {
        distribution.counts[i] = rules.default_distribution[i];
      }
    }
    return true;
  }

  HR_DEVICE void read_initial_states(Chain& chain) const {
    const auto bits = static_cast<u32>(chain.bits.peek() >> 32);
    chain.previous = 0;
    HR_UNROLL
    for (u32 field = 0; field < field_count; ++field) {
      const u32 accuracy_log = shared_.accuracy_logs[field];
      chain.entries[field] = table_of(field)[funnel_left(bits << chain.previous, 0, accuracy_log)];
      chain.previous += accuracy_log;
    }
    chain.bits.skip(chain.previous);
  }

  // Returns a record, with arbitrary bits above it. The hasty form fetches bits while the table
  // entries are still on their way, and is right only if the sequence takes at most 64 bits.
  template <bool Hasty>
  HR_DEVICE u32 advance(Chain& chain) const {
    u32(&entries)[field_count] = chain.entries;
    const u32 sum = entries[literals_length] + entries[offset] + entries[match_length];
    const u32 extra_bits = record::field_at(sum, record::extra_bits_shift);
    const u64 early = Hasty ? chain.bits.peek() << extra_bits : 0;
    chain.bits.skip(extra_bits);
    const auto first = static_cast<u32>((Hasty ? early : chain.bits.peek()) >> 32);
    chain.bits.skip(sum & fse_bits_mask);
    const u32 second = funnel_left(0, first, entries[literals_length]);
    const u32 third = funnel_left(0, first, entries[literals_length] + entries[match_length]);
    entries[literals_length] =
        table_of(literals_length)[next_state(entries[literals_length], first)];
    entries[match_length] = table_of(match_length)[next_state(entries[match_length], second)];
    entries[offset] = table_of(offset)[next_state(entries[offset], third)];
    const u32 result = (sum & ~fse_bits_mask) | (chain.previous & fse_bits_mask);
    chain.previous = sum;
    return result;
  }

  HR_DEVICE void decode_few(Chain& chain, u16* low, u8* high, u32 count) const {
    chain.bits.refill();
    HR_NO_UNROLL
    for (u32 i = 0; i < count; ++i) {
      const u32 result = advance<false>(chain);
      low[i] = static_cast<u16>(result);
      high[i] = static_cast<u8>(result >> 16);
    }
  }

  HR_DEVICE void decode_step(Chain& chain, u16* low, u8* high) const {
    chain.bits.refill();
    const Chain start = chain;
    Words4 lows[records_per_step / 8];
    Words4 highs;
    u32 most_extra_bits = 0;
    HR_UNROLL
    for (u32 quad = 0; quad < records_per_step / 4; ++quad) {
      u32 records[4];
      HR_UNROLL
      for (u32& next : records) {
        next = advance<true>(chain);
        most_extra_bits =
            greater(most_extra_bits, record::field_at(chain.previous, record::extra_bits_shift));
      }
      lows[quad / 2].word[quad % 2 * 2] = pick_bytes(records[0], records[1], 0x5410);
      lows[quad / 2].word[quad % 2 * 2 + 1] = pick_bytes(records[2], records[3], 0x5410);
      highs.word[quad] = pick_bytes(pick_bytes(records[0], records[1], 0x62),
                                    pick_bytes(records[2], records[3], 0x62), 0x5410);
    }
    reinterpret_cast<Words4*>(low)[0] = lows[0];
    reinterpret_cast<Words4*>(low)[1] = lows[1];
    *reinterpret_cast<Words4*>(high) = highs;
    if (most_extra_bits + max_state_bits > 64) {
      chain = start;
      decode_few(chain, low, high, records_per_step);
    }
  }

  const Batch& batch_;
  Shared& shared_;
  Bytes input_;
  u64 next_record_;
  u32 member_;
  u32 inherited_modes_at_;  // 0 once this lane's table is loaded.
  u32 position_ = 0;        // Past the descriptions that this lane has read.
};

}  // namespace headrace::codec::zstd
