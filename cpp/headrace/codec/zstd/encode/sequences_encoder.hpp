// Writes a sequences section (RFC 8878, section 3.1.1.3.2), a sweep of sequences at a time. All
// threads find the codes, a warp for each field follows its FSE state through them, and all threads
// pack the bits.
#pragma once

#include "headrace/codec/zstd/encode/fse_encoder.hpp"
#include "headrace/codec/zstd/encode/sequences.hpp"

namespace headrace::codec::zstd {

// One field's table. Lives in shared memory.
struct FieldEncoder {
  // For one thread. It picks the mode that takes the least room.
  HR_DEVICE void fit(u32 field, const u32* counts, u32 total) {
    const FieldRules& rules = field_rules[field];
    u32 used = 0;
    u32 symbols = 0;
    for (u32 code = 0; code < rules.codes; ++code) {
      used += u32{counts[code] > 0};
      if (counts[code] > 0) symbols = code + 1;
    }
    if (used == 1) {
      mode = TableMode::rle;
      fit_distribution(counts, symbols, total, 0, distribution_);
      description[0] = static_cast<u8>(symbols - 1);
      description_bytes = 1;
    } else {
      mode = TableMode::fse_compressed;
      const u32 wanted =
          highest_bit(greater(total >> encoder_tuning::sequences_per_state_log, 4 * used));
      fit_distribution(counts, symbols, total,
                       lesser<u32>(greater(wanted, min_accuracy_log), rules.max_accuracy_log),
                       distribution_);
      SerialBits bits(description);
      description_bytes = describe_distribution(distribution_, bits);
      if (price_of(counts, symbols, rules.default_distribution, rules.default_accuracy_log) <=
          price_of(counts, symbols, distribution_.counts, distribution_.accuracy_log) +
              8 * price_of_bit * description_bytes) {
        mode = TableMode::predefined;
        load_predefined(rules, distribution_);
        description_bytes = 0;
      }
    }
    table.build(distribution_);
  }

  FseEncoder<9> table;
  TableMode mode;
  u8 description[2 * Distribution::max_symbols];
  u32 description_bytes;
  u32 state;

 private:
  // The predefined tables have a state for every code that a segment can need.
  static HR_DEVICE u32 price_of(const u32* counts, u32 symbols, const i16* states,
                                u32 accuracy_log) {
    u32 price = 0;
    for (u32 code = 0; code < symbols; ++code) {
      price += counts[code] * symbol_price(greater<i32>(states[code], 1), 1U << accuracy_log);
    }
    return price;
  }

  Distribution distribution_;
};

// One field of a sweep of sequences. Lives in shared memory.
class StateChain {
 public:
  HR_DEVICE void set_codes(u32 group, u32 codes) {
    codes_[group / lane_groups][group % lane_groups] = codes;
  }

  // The bits that a sequence sheds, above four bits for their count.
  [[nodiscard]] HR_DEVICE u32 shed_by(u32 sequence) const {
    return shed_[sequence / lane_share][sequence % lane_share];
  }

  // For one warp. A lane guesses the state in which its share starts, and runs again whenever the
  // lane before it ends in another. States soon forget where they came from, so a few rounds are
  // usual. Each round settles one more lane at least, so the result is always the serial one.
  HR_DEVICE void follow(FieldEncoder& field, u32 count, bool opens_stream) {
    const u32 lane = lane_index();
    const u32 own = lesser(count - lesser(lane * lane_share, count), lane_share);
    u32 start = opens_stream ? field.table.first_state(codes_[0][0] & 0xff) : field.state;
    u32 end = start;
    for (bool is_stale = true; ballot(is_stale) != 0;) {
      if (is_stale) end = run(field, start, own, opens_stream && lane == 0);
      const u32 handed = shuffle(end, lane - 1);
      is_stale = lane > 0 && own > 0 && handed != start;
      if (is_stale) start = handed;
    }
    sync_warp();
    if (lane == (count - 1) / lane_share) field.state = end;
  }

 private:
  static constexpr u32 lane_share = sweep_sequences / warp_lanes;
  static constexpr u32 lane_groups = lane_share / group_sequences;

  // The sequence that opens the stream has chosen the state, and sheds nothing.
  HR_DEVICE u32 run(const FieldEncoder& field, u32 state, u32 count, bool opens_stream) {
    const u32 lane = lane_index();
    for (u32 first = 0; first < count; first += group_sequences) {
      const u32 codes = codes_[lane][first / group_sequences];
      FseRule rules[group_sequences];
      HR_UNROLL
      for (u32 i = 0; i < group_sequences; ++i) {
        rules[i] = field.table.rule_of((codes >> (8 * i)) & 0xff);
      }
      HR_UNROLL
      for (u32 i = 0; i < group_sequences; ++i) {
        const bool sheds = first + i < count && !(opens_stream && first + i == 0);
        const u32 bits = sheds ? rules[i].bits_shed(state) : 0;
        shed_[lane][first + i] = static_cast<u16>(low_bits(state, bits) << 4 | bits);
        if (sheds) state = field.table.next(state, rules[i]);
      }
    }
    return state;
  }

  // A word of padding puts each lane's share in banks of its own.
  u32 codes_[warp_lanes][lane_groups + 1];
  u16 shed_[warp_lanes][lane_share + 2];
};

// The whole block uses it, a barrier after the fields are fitted.
class SequencesEncoder {
 public:
  HR_DEVICE SequencesEncoder(FieldEncoder* fields, StateChain* chains, BitSink sink)
      : fields_(fields), chains_(chains), sink_(sink) {}

  HR_DEVICE Bytes encode(Parse parse) {
    if (parse.count < 128) {
      sink_.put(parse.count, 8);
    } else {
      sink_.put((128 + (parse.count >> 8)) | (parse.count & 0xff) << 8, 16);
    }
    if (parse.count == 0) return sink_.close();
    describe_tables();
    for (u32 done = 0; done < parse.count; done += sweep_sequences) write_sweep(parse, done);
    put_state(match_length);
    put_state(offset);
    put_state(literals_length);
    sink_.end_stream();
    return sink_.close();
  }

 private:
  struct Piece {
    u32 value;
    u32 bits;

    HR_DEVICE void append(u32 more, u32 count) {
      value |= more << bits;
      bits += count;
    }
  };

  HR_DEVICE void describe_tables() {
    u32 modes = 0;
    for (u32 field = 0; field < field_count; ++field) {
      modes |= static_cast<u32>(fields_[field].mode) << (6 - 2 * field);
    }
    sink_.put(modes, 8);
    for (u32 field = 0; field < field_count; ++field) {
      sink_.put({fields_[field].description, fields_[field].description_bytes});
    }
  }

  HR_DEVICE void put_state(u32 field) {
    const u32 accuracy_log = fields_[field].table.accuracy_log();
    sink_.put(low_bits(fields_[field].state, accuracy_log), accuracy_log);
  }

  HR_DEVICE void write_sweep(Parse parse, u32 done) {
    const u32 count = lesser(parse.count - done, sweep_sequences);
    const u32 first = thread_index() * group_sequences;
    Sequence group[group_sequences] = {};
    read_group(parse, done + first, group);
    u32 codes[field_count] = {};
    HR_UNROLL
    for (u32 field = 0; field < field_count; ++field) {
      HR_UNROLL
      for (u32 i = 0; i < group_sequences; ++i) {
        if (first + i < count) codes[field] |= code_of(group[i], field) << (8 * i);
      }
      chains_[field].set_codes(thread_index(), codes[field]);
    }
    sync_block();
    const u32 warp = warp_index();
    if (warp < field_count) chains_[warp].follow(fields_[warp], count, done == 0);
    sync_block();

    Piece pieces[group_sequences][3] = {};
    u32 bits = 0;
    HR_UNROLL
    for (u32 i = 0; i < group_sequences; ++i) {
      if (first + i >= count) break;
      append_shed(pieces[i][0], offset, first + i);
      append_shed(pieces[i][0], match_length, first + i);
      append_shed(pieces[i][0], literals_length, first + i);
      const LengthCode literals = literals_length_codes[(codes[literals_length] >> (8 * i)) & 0xff];
      const LengthCode match = match_length_codes[(codes[match_length] >> (8 * i)) & 0xff];
      const u32 offset_code = (codes[offset] >> (8 * i)) & 0xff;
      pieces[i][1].append(group[i].literals - literals.baseline, literals.extra_bits);
      pieces[i][1].append(group[i].match - match.baseline, match.extra_bits);
      pieces[i][2].append(low_bits(group[i].offset, offset_code), offset_code);
      bits += pieces[i][0].bits + pieces[i][1].bits + pieces[i][2].bits;
    }
    BitRun run = sink_.reserve(bits);
    HR_UNROLL
    for (const auto& of_sequence : pieces) {
      HR_UNROLL
      for (const Piece piece : of_sequence) run.put(piece.value, piece.bits);
    }
    run.finish();
    sink_.flush();
  }

  HR_DEVICE void append_shed(Piece& piece, u32 field, u32 sequence) const {
    const u32 shed = chains_[field].shed_by(sequence);
    piece.append(shed >> 4, shed & 15);
  }

  FieldEncoder* fields_;
  StateChain* chains_;
  BitSink sink_;
};

}  // namespace headrace::codec::zstd
