// A warp plans a segment. It counts the symbols with and without the matches, builds a code for
// each, and keeps the smallest of those two, the fixed code and the bytes as they are.
#include "headrace/codec/common/code_lengths.hpp"
#include "headrace/codec/deflate/kernels.hpp"
#include "headrace/codec/deflate/token_stream.hpp"

namespace headrace::codec::deflate {
namespace {

struct Alphabet {
  u32 counts[all_symbols];
  u8 lengths[all_symbols];
};

struct PlanShared {
  Alphabet tokens;
  Alphabet bytes;
  u32 precode_counts[precode_symbols];
  u8 precode_lengths[precode_symbols];
  CodeLengthBuilder builder;
};

class Planner {
 public:
  HR_DEVICE Planner(PlanShared& shared, BlockPlan& plan) : shared_(shared), plan_(plan) {}

  HR_DEVICE void run(const SegmentSource& source, const SegmentMatches& matches, Dialect dialect) {
    for (u32 symbol = lane_index(); symbol < all_symbols; symbol += warp_lanes) {
      shared_.tokens.counts[symbol] = 0;
      shared_.bytes.counts[symbol] = symbol == end_of_block ? 1 : 0;
    }
    if (lane_index() < precode_symbols) shared_.precode_counts[lane_index()] = 0;
    sync_warp();
    const u32 extra_bits = count_tokens(TokenStream(source, matches, dialect));
    const u32 token_bits = build_codes(shared_.tokens) + extra_bits;
    // A literal takes at least one bit.
    const bool tries_bytes = matches.count > 0 && token_bits > source.size;
    if (tries_bytes) count_bytes({in_global_memory(source.bytes), source.size});
    const u32 byte_bits = tries_bytes ? build_codes(shared_.bytes) : token_bits + 1;

    const u8* lengths = byte_bits <= token_bits ? shared_.bytes.lengths : shared_.tokens.lengths;
    const u32 dynamic_bits = plan_header(lengths) + lesser(token_bits, byte_bits);
    const u32 fixed_bits = extra_bits + sum_over_symbols([&](u32 symbol) {
                             return shared_.tokens.counts[symbol] * fixed_code_bits(symbol);
                           });
    const bool is_fixed = fixed_bits <= dynamic_bits;
    for (u32 symbol = lane_index(); symbol < all_symbols; symbol += warp_lanes) {
      plan_.lengths[symbol] = static_cast<u8>(is_fixed ? fixed_code_bits(symbol) : lengths[symbol]);
    }
    if (lane_index() != 0) return;
    plan_.uses_matches = is_fixed || token_bits < byte_bits;
    plan_.bits = 3 + lesser(fixed_bits, dynamic_bits);
    plan_.type = is_fixed ? BlockType::fixed : BlockType::dynamic;
    if (coded_bytes(plan_.bits, is_last_segment(source)) >= stored_bytes(source.size)) {
      plan_.type = BlockType::stored;
    }
  }

 private:
  template <class Term>
  static HR_DEVICE u32 sum_over_symbols(const Term& term) {
    u32 sum = 0;
    for (u32 symbol = lane_index(); symbol < all_symbols; symbol += warp_lanes) sum += term(symbol);
    return warp_prefix(sum).total;
  }

  // Returns the number of extra bits.
  HR_DEVICE u32 count_tokens(TokenStream stream) {
    u32 extra_bits = 0;
    while (!stream.has_ended()) {
      const Token token = stream.next(all_lanes);
      if (!token.exists) continue;
      atomic_add(shared_.tokens.counts + token.first.symbol, 1U);
      if (token.distance == 0) continue;
      const Coded distance = code_distance(token.distance);
      atomic_add(shared_.tokens.counts + distance.symbol, 1U);
      extra_bits += token.first.extra_bits + distance.extra_bits;
    }
    return warp_prefix(extra_bits).total;
  }

  HR_DEVICE void count_bytes(const Bytes& bytes) {
    u32* counts = shared_.bytes.counts;
    const u32 head = lesser(bytes.size, (16 - misalignment(bytes.data, 16)) % 16);
    const u32 groups = (bytes.size - head) / 16;
    if (lane_index() < bytes.size - 16 * groups) {
      atomic_add(counts + bytes.data[lane_index() + (lane_index() < head ? 0 : 16 * groups)], 1U);
    }
    for (u32 at = lane_index(); at < groups; at += warp_lanes) {
      const Words4 group = reinterpret_cast<const Words4*>(bytes.data + head)[at];
      HR_UNROLL
      for (u32 i = 0; i < 16; ++i) atomic_add(counts + (group.word[i / 4] >> i % 4 * 8 & 0xff), 1U);
    }
  }

  // Returns the bits that the symbols take.
  HR_DEVICE u32 build_codes(Alphabet& alphabet) {
    sync_warp();
    HR_NO_UNROLL
    for (u32 first = 0; first < all_symbols; first += literal_symbols) {
      shared_.builder.build(alphabet.counts + first, lesser(all_symbols - first, literal_symbols),
                            max_code_bits, alphabet.lengths + first);
    }
    return sum_over_symbols(
        [&](u32 symbol) { return alphabet.counts[symbol] * alphabet.lengths[symbol]; });
  }

  // Returns the bits that the header of a dynamic block takes after its type.
  HR_DEVICE u32 plan_header(const u8* lengths) {
    const u32 lane = lane_index();
    CodeCounts counts{};
    counts.literals = first_length_symbol + highest_bit(ballot(lengths[end_of_block + lane] != 0));
    counts.distances = 1 + highest_bit(ballot(lengths[literal_symbols + lane] != 0));
    if (lane == 0) list_steps(lengths, counts);
    sync_warp();
    shared_.builder.build(shared_.precode_counts, precode_symbols, max_precode_bits,
                          shared_.precode_lengths);
    u32 length = 0;
    u32 step_bits = 0;
    if (lane < precode_symbols) {
      const u32 symbol = precode_order[lane];
      length = plan_.precode_lengths[symbol] = shared_.precode_lengths[symbol];
      step_bits = shared_.precode_counts[symbol] * (length + repeat_range(symbol).extra_bits);
    }
    counts.precodes = greater(1 + highest_bit(ballot(length != 0)), 4U);
    if (lane == 0) plan_.counts = counts;
    return CodeCounts::bits + 3 * counts.precodes + warp_prefix(step_bits).total;
  }

  HR_DEVICE void list_steps(const u8* lengths, const CodeCounts& counts) {
    const auto length_at = [&](u32 at) -> u32 {
      return lengths[at < counts.literals ? at : at - counts.literals + literal_symbols];
    };
    const u32 total = counts.literals + counts.distances;
    u32 steps = 0;
    u32 previous = 0;
    for (u32 at = 0; at < total;) {
      const u32 length = length_at(at);
      const u32 longest = lesser(length == 0 ? 138U : length == previous ? 6U : 1U, total - at);
      u32 run = 1;
      while (run < longest && length_at(at + run) == length) run += 1;
      u32 symbol = length;
      if (run >= 3)
        symbol = length != 0 ? repeat_previous : run < 11 ? repeat_zero : repeat_zero_long;
      const u32 extra = run >= 3 ? run - repeat_range(symbol).base : 0;
      plan_.steps[steps++] = {static_cast<u8>(symbol), static_cast<u8>(extra)};
      shared_.precode_counts[symbol] += 1;
      at += run >= 3 ? run : 1;
      previous = length;
    }
    plan_.step_count = steps;
  }

  PlanShared& shared_;
  BlockPlan& plan_;
};

struct Plan {
  using Args = PlannedBatch;
  using Shared = PlanShared;
  static constexpr u32 threads = warp_lanes;
  static constexpr int min_blocks = tuning::encoders_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const u32 segment = block_index();
    if (segment >= batch.lists.first_segments[batch.count]) return;
    Planner(shared, batch.plans[segment])
        .run(batch.lists.sources[segment], batch.lists.segments[segment], batch.dialect);
  }
};

}  // namespace

HR_BLOCK_KERNEL(deflate_plan_kernel, Plan);

}  // namespace headrace::codec::deflate
