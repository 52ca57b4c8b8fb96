// A warp decodes a chunk, a segment at a time. Each lane follows four rANS states, which hides the
// latency of their table, and the warp shares out the words that they need once per four bytes.
#include "headrace/codec/ans/frequencies.hpp"
#include "headrace/codec/ans/kernels.hpp"
#include "headrace/codec/ans/tuning.hpp"
#include "headrace/codec/pieces/moves.hpp"

namespace headrace::codec::ans {
namespace {

// A slot's entry is its symbol, its place among that symbol's slots, and their number.
constexpr u32 place_shift = 8;
constexpr u32 frequency_shift = 21;

struct SlotTable {
  u32 slots[slot_count];
  u32 present[symbol_count];  // The entry that slot 0 would have if it were the symbol's.
  u32 first_slots[slot_count / 32];

  // Returns whether the frequencies fill the slots exactly.
  HR_DEVICE bool build(const Group& frequencies) {
    const u32 lane = lane_index();
    for (u32 i = lane; i < slot_count / 32; i += warp_lanes) first_slots[i] = 0;
    const BlockSum<u32> taken = pieces::scan_lanes(frequencies.sum());
    if (taken.total != slot_count) return false;
    u32 rank = pieces::scan_lanes(frequencies.present()).before;
    u32 start = taken.before;
    sync_warp();
    HR_UNROLL
    for (u32 i = 0; i < group_symbols; ++i) {
      if (frequencies.of[i] == 0) continue;
      const u32 symbol = lane * group_symbols + i;
      present[rank++] = (frequencies.of[i] << frequency_shift | symbol) - (start << place_shift);
      atomic_or(&first_slots[start / 32], 1U << start % 32);
      start += frequencies.of[i];
    }
    sync_warp();
    u32 started = 0;
    for (u32 i = 0; i < slot_count / 32; ++i) {
      const u32 slot = 32 * i + lane;
      const u32 owner = started + count_ones(first_slots[i] << (31 - lane)) - 1;
      slots[slot] = present[owner] + (slot << place_shift);
      started += count_ones(first_slots[i]);
    }
    sync_warp();
    return true;
  }
};

class SymbolDecoder {
 public:
  // A table precedes the words, and the states follow them.
  HR_DEVICE SymbolDecoder(const SlotTable& table, const u8* words, u32 bytes, u32 lanes)
      : table_(table),
        floor_(words - window_bytes - misalignment(words, 4)),
        skew_(misalignment(words, 4)),
        left_(static_cast<i32>(bytes)),
        lanes_(lanes) {
    const Bytes states{words + bytes, lanes * lane_state_bytes};
    HR_UNROLL
    for (u32 i = 0; i < lane_states; ++i) {
      const u32 at = lane_index() * lane_state_bytes + 4 * i;
      states_[i] = lane_index() < lanes ? states.word_at(at) : least_state;
    }
  }

  // Returns whether the states were valid, and ended where an encoder starts.
  HR_DEVICE bool decode(u8* output, u32 content_bytes) {
    bool valid = true;
    HR_UNROLL
    for (const u32 state : states_) valid &= state >= least_state && state < least_state << 16;

    constexpr u32 full_row = warp_lanes * lane_bytes;
    const u32 full_bytes = lanes_ == warp_lanes ? content_bytes / full_row * full_row : 0;
    u8* own = output + lane_index() * lane_bytes;
    HR_NO_UNROLL
    for (u32 row = 0; row < full_bytes; row += full_row) {
      pieces::store_vector(own + row, decode_row(lane_bytes), lane_bytes);
    }
    HR_NO_UNROLL
    for (u32 row = full_bytes; row < content_bytes; row += lanes_ * lane_bytes) {
      const u32 bytes = bytes_of_lane(lane_index(), lanes_, row, content_bytes);
      pieces::store_vector(own + row, decode_row(bytes), bytes);
    }

    HR_UNROLL
    for (const u32 state : states_) valid &= state == least_state;
    return ballot(!valid) == 0 && left_ == 0;
  }

 private:
  static constexpr u32 window_bytes = lane_states * word_bytes;

  HR_DEVICE Words4 decode_row(u32 bytes) {
    const i32 ahead = left_ - static_cast<i32>(lane_index() * (prefetch_bytes / warp_lanes));
    pieces::prefetch(floor_ + greater(ahead, 0));
    Words4 symbols;
    HR_UNROLL
    for (u32 step = 0; step < row_steps; ++step) {
      u32 entries[lane_states];
      bool is_low[lane_states];
      HR_UNROLL
      for (u32 i = 0; i < lane_states; ++i) {
        const u32 entry = table_.slots[states_[i] % slot_count];
        const u32 next = (entry >> frequency_shift) * (states_[i] >> slot_bits) +
                         (entry >> place_shift) % slot_count;
        const bool is_own = step * lane_states + i < bytes;
        if (is_own) states_[i] = next;
        is_low[i] = is_own && next < least_state;
        entries[i] = entry;
      }
      refill(is_low);
      symbols.word[step] = pick_bytes(pick_bytes(entries[0], entries[1], 0x40),
                                      pick_bytes(entries[2], entries[3], 0x40), 0x5410);
    }
    return symbols;
  }

  // Every lane loads the four words that it might need. A damaged segment that runs out of words
  // rereads the end of its table, and fails later.
  HR_DEVICE void refill(const bool (&is_low)[lane_states]) {
    const BlockSum<u32> needs = pieces::scan_votes(is_low);
    const u32 at = greater(left_ - static_cast<i32>(word_bytes * needs.before), 0) + skew_;
    left_ -= static_cast<i32>(word_bytes * needs.total);
    const u32* window = reinterpret_cast<const u32*>(floor_ + (at & ~3U));
    u32 low = funnel_right(window[0], window[1], 8 * at);
    u32 high = funnel_right(window[1], window[2], 8 * at);
    HR_UNROLL
    for (u32 i = 0; i < lane_states; ++i) {
      if (!is_low[i]) continue;
      states_[i] = funnel_left(high, states_[i], 16);
      high = funnel_left(low, high, 16);
      low <<= 16;
    }
  }

  const SlotTable& table_;
  const u8* floor_;  // Aligned, and a window and `skew_` before the words.
  u32 skew_;
  i32 left_;  // Bytes of words.
  u32 lanes_;
  u32 states_[lane_states];
};

HR_DEVICE void fill(u8* output, u32 value, u32 bytes) {
  const u32 word = value * 0x01010101;
  for (u32 at = lane_index() * lane_bytes; at < bytes; at += warp_lanes * lane_bytes) {
    pieces::store_vector(output + at, {{word, word, word, word}}, bytes - at);
  }
}

HR_DEVICE bool decode_segment(const Bytes& segment, u8* output, u32 content_bytes,
                              SlotTable& table) {
  if (segment.size == content_bytes) {
    pieces::copy_by_warp(output, segment.data, content_bytes);
    return true;
  }
  if (segment.size > content_bytes || segment.size < mode_bytes) return false;
  const Mode mode = static_cast<Mode>(segment.data[0]);
  if (mode == Mode::constant) {
    fill(output, segment.data[1], content_bytes);
    return segment.size == mode_bytes;
  }
  const u32 lanes = segment.data[1];
  if (mode != Mode::coded || lanes == 0 || lanes > warp_lanes) return false;
  Group frequencies;
  const u32 words_at = read_table(segment, frequencies);
  const u32 state_bytes = lanes * lane_state_bytes;
  if (words_at == 0 || !segment.holds(words_at, state_bytes) || !table.build(frequencies)) {
    return false;
  }
  return SymbolDecoder(table, segment.data + words_at, segment.size - words_at - state_bytes, lanes)
      .decode(output, content_bytes);
}

HR_DEVICE Status decode_chunk(const Chunk& chunk, SlotTable& table) {
  const Bytes input = input_of(chunk);
  const u32 segments = frame().piece_count(chunk.output_bytes);
  u32 at = pieces::entry_position(segments);
  for (u32 i = 0; i < segments; ++i) {
    const u32 bytes = pieces::read_entry(input.data, i);
    if (!input.holds(at, bytes)) return Status::truncated;
    if (!decode_segment({input.data + at, bytes},
                        in_global_memory(chunk.output) + i * segment_bytes,
                        frame().content_of(i, chunk.output_bytes), table)) {
      return Status::corrupt;
    }
    at += bytes;
  }
  return at == input.size ? Status::ok : Status::corrupt;
}

struct Decode {
  using Args = pieces::DecodeBatch;
  using Shared = SlotTable;
  static constexpr u32 threads = warp_lanes;
  static constexpr int min_blocks = decoders_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const Chunk chunk = batch.chunks[block_index()];
    Status status = frame().check_for_decoding(chunk);
    if (status == Status::ok) status = decode_chunk(chunk, shared);
    if (thread_index() == 0) batch.statuses[block_index()] = status;
  }
};

}  // namespace

HR_BLOCK_KERNEL(ans_decode_kernel, Decode);

}  // namespace headrace::codec::ans
