// A warp compresses a chunk, a segment at a time. It counts the bytes, then codes them last to
// first with four rANS states per lane. The words go out in the order that they arise, so nothing
// has to move afterwards, and the decoder reads them from the end.
#include "headrace/codec/ans/frequencies.hpp"
#include "headrace/codec/ans/kernels.hpp"
#include "headrace/codec/ans/tuning.hpp"
#include "headrace/codec/pieces/moves.hpp"

namespace headrace::codec::ans {
namespace {

constexpr u32 full_row = warp_lanes * lane_bytes;

// What coding one symbol takes. Dividing a state of 31 bits by the frequency is a multiplication by
// its rounded-up reciprocal, and a shift. A frequency of 1 has no such reciprocal in 32 bits: the
// nearest gives a quotient that is one too small, which the bias makes up for.
struct alignas(8) Code {
  static constexpr u32 bias_shift = 8;
  static constexpr u32 frequency_shift = 31 - slot_bits;
  static constexpr u32 below_frequency = (1U << frequency_shift) - 1;

  u32 reciprocal;
  u32 packed;  // The shift, the bias and the frequency.

  static HR_DEVICE Code of(u32 start, u32 frequency) {
    const u32 high = frequency << frequency_shift;
    if (frequency < 2) return {~0U, high | (start + slot_count - 1) << bias_shift};
    const u32 shift = highest_bit(frequency - 1);
    const u32 upper = (1U << (16 + shift)) / frequency;
    const u32 rest = (1U << (16 + shift)) % frequency;
    return {(upper << 16) + divide_up(rest << 16, frequency), high | start << bias_shift | shift};
  }

  [[nodiscard]] HR_DEVICE bool would_overflow(u32 state) const {
    return (state | below_frequency) >= packed;
  }

  [[nodiscard]] HR_DEVICE u32 apply(u32 state) const {
    const u32 quotient = funnel_right(static_cast<u32>((u64{state} * reciprocal) >> 32), 0, packed);
    return state + ((packed & below_frequency) >> bias_shift) +
           quotient * (slot_count - (packed >> frequency_shift));
  }
};

struct EncoderSpace {
  Code codes[symbol_count];
  union {
    u32 counts[symbol_count];
    u16 words[words_per_flush + full_row];
  };
};

HR_DEVICE u32 byte_in(const Words4& vector, u32 index) {
  return pick_bytes(vector.word[index / 4], 0, 0x4440 + index % 4);
}

HR_DEVICE Group count_symbols(const Bytes& input, u32 (&counts)[symbol_count]) {
  const u32 lane = lane_index();
  sync_warp();
  for (u32 i = lane; i < symbol_count; i += warp_lanes) counts[i] = 0;
  sync_warp();
  u32 done = 0;
  HR_NO_UNROLL
  for (; input.size - done >= rows_counted_together * full_row;
       done += rows_counted_together * full_row) {
    Words4 rows[rows_counted_together];
    HR_UNROLL
    for (u32 row = 0; row < rows_counted_together; ++row) {
      rows[row] =
          pieces::load_vector(input.data + done + lane * lane_bytes + row * full_row, lane_bytes);
    }
    HR_UNROLL
    for (const Words4& row : rows) {
      HR_UNROLL
      for (u32 i = 0; i < lane_bytes; ++i) atomic_add(&counts[byte_in(row, i)], 1U);
    }
  }
  for (u32 at = done + lane; at < input.size; at += warp_lanes) {
    atomic_add(&counts[input.data[at]], 1U);
  }
  sync_warp();
  Group group;
  HR_UNROLL
  for (u32 i = 0; i < group_symbols; ++i) group.of[i] = counts[lane * group_symbols + i];
  return group;
}

class SymbolEncoder {
 public:
  HR_DEVICE SymbolEncoder(EncoderSpace& space, const Group& frequencies, u8* output, u32 room)
      : space_(space), output_(output), room_(room) {
    u32 start = pieces::scan_lanes(frequencies.sum()).before;
    HR_UNROLL
    for (u32 i = 0; i < group_symbols; ++i) {
      space.codes[lane_index() * group_symbols + i] = Code::of(start, frequencies.of[i]);
      start += frequencies.of[i];
    }
    sync_warp();
  }

  // Writes the words and the states. Returns their size, or 0 if the words outgrow the room.
  HR_DEVICE u32 encode(const Bytes& input, u32 lanes) {
    const u32 lane = lane_index();
    const u8* own = input.data + lane * lane_bytes;
    const u32 full_bytes = lanes == warp_lanes ? input.size / full_row * full_row : 0;
    u32 row = round_up(input.size, lanes * lane_bytes);
    HR_NO_UNROLL
    while (row > full_bytes) {
      row -= lanes * lane_bytes;
      const u32 bytes = bytes_of_lane(lane, lanes, row, input.size);
      encode_row(bytes == 0 ? Words4{} : pieces::load_vector(own + row, bytes), bytes);
      if (gathered_ >= words_per_flush && !flush()) return 0;
    }
    Words4 next = row == 0 ? Words4{} : pieces::load_vector(own + row - full_row, lane_bytes);
    HR_NO_UNROLL
    while (row > 0) {
      row -= full_row;
      const Words4 symbols = next;
      if (row > 0) next = pieces::load_vector(own + row - full_row, lane_bytes);
      encode_row(symbols, lane_bytes);
      if (gathered_ >= words_per_flush && !flush()) return 0;
    }
    if (!flush()) return 0;
    if (lane < lanes) {
      pieces::store_vector(output_ + written_ + lane * lane_state_bytes, states_, lane_state_bytes);
    }
    return written_ + lanes * lane_state_bytes;
  }

 private:
  HR_DEVICE void encode_row(const Words4& symbols, u32 bytes) {
    HR_UNROLL
    for (u32 steps_left = row_steps; steps_left > 0; --steps_left) {
      const u32 first = (steps_left - 1) * lane_states;
      Code codes[lane_states];
      bool emits[lane_states];
      HR_UNROLL
      for (u32 i = 0; i < lane_states; ++i) {
        codes[i] = space_.codes[byte_in(symbols, first + i)];
        emits[i] = first + i < bytes && codes[i].would_overflow(states_.word[i]);
      }
      const BlockSum<u32> words = pieces::scan_votes(emits);
      gathered_ += words.total;
      u16* word = space_.words + gathered_ - words.before;
      HR_UNROLL
      for (u32 i = 0; i < lane_states; ++i) {
        u32& state = states_.word[i];
        if (emits[i]) {
          *--word = static_cast<u16>(state);
          state >>= 16;
        }
        if (first + i < bytes) state = codes[i].apply(state);
      }
    }
  }

  HR_DEVICE bool flush() {
    const u32 bytes = gathered_ * word_bytes;
    if (written_ + bytes > room_) return false;
    sync_warp();
    pieces::copy_by_warp(output_ + written_, reinterpret_cast<const u8*>(space_.words), bytes);
    sync_warp();
    written_ += bytes;
    gathered_ = 0;
    return true;
  }

  EncoderSpace& space_;
  u8* output_;
  u32 room_;
  u32 written_ = 0;
  u32 gathered_ = 0;
  Words4 states_{{least_state, least_state, least_state, least_state}};
};

HR_DEVICE void write_mode(u8* output, Mode mode, u32 argument) {
  if (lane_index() != 0) return;
  output[0] = static_cast<u8>(mode);
  output[1] = static_cast<u8>(argument);
}

// Returns 0 unless the segment comes out shorter than its content.
HR_DEVICE u32 shrink_segment(const Bytes& input, u8* output, EncoderSpace& space) {
  if (input.size <= mode_bytes) return 0;
  const Group counts = count_symbols(input, space.counts);
  if (pieces::sum_of_lanes(counts.present()) == 1) {
    write_mode(output, Mode::constant, input.data[0]);
    return mode_bytes;
  }
  const Group frequencies = normalise(counts, input.size);
  const BlockSum<u32> widths = pieces::scan_lanes(frequencies.width());
  const u32 lanes = lesser(warp_lanes, divide_up(input.size, least_bytes_per_lane));
  const u32 words_at = frequencies_at + widths.total;
  const u32 overhead = words_at + lanes * lane_state_bytes;
  if (overhead >= input.size) return 0;
  write_mode(output, Mode::coded, lanes);
  write_table(output, frequencies, widths.before);
  const u32 bytes = SymbolEncoder(space, frequencies, output + words_at, input.size - 1 - overhead)
                        .encode(input, lanes);
  return bytes == 0 ? 0 : words_at + bytes;
}

HR_DEVICE u32 encode_chunk(const Chunk& chunk, EncoderSpace& space) {
  const Bytes input = input_of(chunk);
  u8* output = in_global_memory(chunk.output);
  const u32 segments = frame().piece_count(input.size);
  if (lane_index() == 0) frame().write_header(output, input.size);
  u32 written = pieces::entry_position(segments);
  for (u32 i = 0; i < segments; ++i) {
    const Bytes content{input.data + i * segment_bytes, frame().content_of(i, input.size)};
    u32 bytes = shrink_segment(content, output + written, space);
    if (bytes == 0) {
      sync_warp();
      bytes = content.size;
      pieces::copy_by_warp(output + written, content.data, bytes);
    }
    if (lane_index() == 0) pieces::write_entry(output, i, bytes);
    written += bytes;
  }
  return written;
}

struct Encode {
  using Args = pieces::EncodeBatch;
  using Shared = EncoderSpace;
  static constexpr u32 threads = warp_lanes;
  static constexpr int min_blocks = encoders_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const u32 index = block_index();
    const Chunk chunk = batch.chunks[index];
    const Status status = frame().check_for_encoding(chunk);
    const u32 bytes = status == Status::ok ? encode_chunk(chunk, shared) : 0;
    if (thread_index() == 0) {
      pieces::finish_encoding(status, bytes, batch.sizes[index], batch.statuses[index]);
    }
  }
};

}  // namespace

HR_BLOCK_KERNEL(ans_encode_kernel, Encode);

}  // namespace headrace::codec::ans
