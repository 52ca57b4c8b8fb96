// Reads the sequences of consecutive blocks, with a team of four lanes. Three build a table each.
// The fourth follows the FSE states, the one serial chain in a block, and does nothing else: table
// entries are laid out so that the sum of three is a record.
#pragma once

#include "headrace/codec/zstd/backward_bits.hpp"
#include "headrace/codec/zstd/frame.hpp"
#include "headrace/codec/zstd/fse.hpp"
#include "headrace/codec/zstd/sequence_codes.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::codec::zstd {

inline constexpr u32 team_lanes = 4;
static_assert(tuning::segments_per_warp * team_lanes <= warp_lanes);

// The vote also brings the teams of a warp back together, so that they run the long loops in step.
HR_DEVICE bool any_in_team(bool vote) {
  const u32 votes = ballot(vote);
  sync_warp();
  return low_bits(votes >> (lane_index() - lane_index() % team_lanes), team_lanes) != 0;
}

class SequenceReader {
 protected:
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

  // `inherited_modes_at` is where an earlier block described this lane's table, or 0.
  HR_DEVICE SequenceReader(Bytes input, u32 inherited_modes_at, u32 member, Shared& shared)
      : shared_(shared), input_(input), member_(member), inherited_modes_at_(inherited_modes_at) {}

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

  [[nodiscard]] HR_DEVICE bool follows_states() const { return member_ == field_count; }

  // What the block's matches add up to. False if its bitstream is not valid.
  HR_DEVICE bool sum_matches(const Block& block, u32& sum) const {
    Chain chain;
    if (!open(block, chain)) return false;
    for (u32 i = 0; i < block.sequences; ++i) {
      if (i % records_per_step == 0) chain.bits.refill();
      const u32 offset_bits = record::field_at(chain.entries[offset], record::extra_bits_shift);
      const auto bits = static_cast<u32>(chain.bits.peek() << offset_bits >> 32);
      const LengthCode match =
          match_length_codes[record::field_at(advance<false>(chain), record::match_length_shift)];
      sum = lesser(sum + match.baseline + funnel_left(bits, 0, match.extra_bits), max_chunk_bytes);
    }
    return close(chain);
  }

 protected:
  struct Chain {
    Bits bits;
    u32 entries[field_count];
    u32 previous;  // Its low bits count the state bits that were read last.
  };

  HR_DEVICE bool open(const Block& block, Chain& chain) const {
    if (!chain.bits.open(shared_.ring, input_.data + position_, block.end - position_)) {
      return false;
    }
    read_initial_states(chain);
    return true;
  }

  // False unless the sequences took all of the bits.
  static HR_DEVICE bool close(Chain& chain) {
    Bits::close();
    // The last sequence is followed by no states.
    chain.bits.put_back(chain.previous & fse_bits_mask);
    return chain.bits.is_exhausted();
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

 private:
  struct RecordPart {
    u32 field;
    HR_DEVICE u32 operator()(u32 code) const { return record_part(field, code); }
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
      load_predefined(rules, distribution);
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

  Shared& shared_;
  Bytes input_;
  u32 member_;
  u32 inherited_modes_at_;  // 0 once this lane's table is loaded.
  u32 position_ = 0;        // Past the descriptions that this lane has read.
};

}  // namespace headrace::codec::zstd
