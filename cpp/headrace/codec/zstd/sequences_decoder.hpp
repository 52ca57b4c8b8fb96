// Turns the sequences of one segment into records, with a team of four lanes.
#pragma once

#include "headrace/codec/zstd/sequence_reader.hpp"

namespace headrace::codec::zstd {

class SequencesDecoder : public SequenceReader {
 public:
  HR_DEVICE SequencesDecoder(const Batch& batch, const Segment& segment, u32 member, Shared& shared)
      : SequenceReader(input_of(batch.chunks[segment.chunk]),
                       member < field_count ? segment.sequence_modes_at[member] : 0, member,
                       shared),
        batch_(batch),
        next_record_(segment.first_sequence) {}

  HR_DEVICE void pass(const Block& block) { next_record_ += block.sequences; }

  HR_DEVICE bool decode(const Block& block) {
    if (block.sequences == 0 || !follows_states()) return true;
    Chain chain;
    if (!open(block, chain)) return false;
    u16* low = batch_.records_low + next_record_;
    u8* high = batch_.records_high + next_record_;
    const u32 count = block.sequences;
    u32 done = lesser(count, static_cast<u32>(-next_record_ % records_per_step));
    decode_few(chain, low, high, done);
    for (; done + records_per_step <= count; done += records_per_step) {
      decode_step(chain, low + done, high + done);
    }
    decode_few(chain, low + done, high + done, count - done);
    return close(chain);
  }

 private:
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
  u64 next_record_;
};

}  // namespace headrace::codec::zstd
