#include "headrace/io/text/kernels/lines.hpp"

#include "headrace/compute/primitives.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::text {
namespace {

// A step is a byte, with two bits for each of these: the state that it leads to.
constexpr u32 in_row = 0;
constexpr u32 in_quotes = 1;
constexpr u32 in_comment = 2;
constexpr u32 state_count = 3;
constexpr u32 no_step = in_row | in_quotes << 2 | in_comment << 4;
constexpr u32 steps_per_thread = 128;

HR_DEVICE u32 after_step(u32 step, u32 state) { return (step >> (2 * state)) & 3; }
HR_DEVICE u32 lowest_bit(u64 bits) { return 63 - leading_zeros(bits & -bits); }

struct Pieces {
  const u8* bytes;
  u32 begin;
  u32 end;
  LineFormat format;
  u64* quotes;
  u64* ends;
  u8* steps;  // Later, the states that they are taken in.

  [[nodiscard]] HR_DEVICE u32 state_of_line(u32 start) const {
    return format.is_comment(bytes + start, end - start) ? in_comment : in_row;
  }

  // Clears the line ends that lie in quotes, and returns the state after the piece.
  HR_DEVICE u32 walk(u32 piece, u32 state, u64 quote_bits, u64& end_bits) const {
    HR_NO_UNROLL
    for (u64 left = quote_bits | end_bits; left != 0; left &= left - 1) {
      const u64 bit = left & -left;
      if ((quote_bits & bit) != 0) {
        state ^= u32{state != in_comment};
      } else if (state == in_quotes) {
        end_bits ^= bit;
      } else {
        state = state_of_line((piece * piece_bytes) + lowest_bit(bit) + 1);
      }
    }
    return state;
  }
};

// A thread takes a piece.
struct MarkPieces {
  using Args = Pieces;

  struct alignas(16) Words {
    u64 values[2];
  };

  static HR_DEVICE u64 bits_of(u64 word, u8 byte) {
    return ((bytes_equal(word, byte) >> 7) * 0x0102'0408'1020'4080) >> 56;
  }

  static HR_DEVICE u64 bits_below(u32 position, u32 start) {
    const u32 count = position - lesser(position, start);
    return count >= piece_bytes ? ~u64{0} : (u64{1} << count) - 1;
  }

  static HR_DEVICE void run(const Args& args, i64 index) {
    const auto piece = static_cast<u32>(index);
    const u32 start = piece * piece_bytes;
    u64 quotes = 0;
    u64 ends = 0;
    HR_UNROLL
    for (u32 at = 0; at < piece_bytes; at += sizeof(Words)) {
      const Words words = *reinterpret_cast<const Words*>(args.bytes + start + at);
      HR_UNROLL
      for (u32 i = 0; i < 2; ++i) {
        quotes |= bits_of(words.values[i], args.format.quote) << (at + (8 * i));
        ends |= bits_of(words.values[i], args.format.line_end) << (at + (8 * i));
      }
    }
    const u64 is_text = bits_below(args.end, start) & ~bits_below(args.begin, start);
    args.ends[piece] = ends & is_text;
    if (!args.format.has_quote) return;
    args.quotes[piece] = quotes & is_text;
    u32 step = 0;
    HR_NO_UNROLL
    for (u32 state = 0; state < state_count - u32{args.format.prefix_size == 0}; ++state) {
      u64 kept = ends & is_text;
      step |= args.walk(piece, state, quotes & is_text, kept) << (2 * state);
    }
    args.steps[piece] = static_cast<u8>(step);
  }
};

struct Level {
  u8* steps;
  u32 count;
  u8* groups;  // Null at the top.
  Pieces pieces;
};

// A thread joins a group of steps into one.
struct JoinSteps {
  using Args = Level;

  static HR_DEVICE void run(const Args& args, i64 group) {
    const u32 first = static_cast<u32>(group) * steps_per_thread;
    u32 joined = no_step;
    for (u32 i = first; i < lesser(first + steps_per_thread, args.count); ++i) {
      const u32 step = args.steps[i];
      joined = after_step(step, after_step(joined, in_row)) |
               after_step(step, after_step(joined, in_quotes)) << 2 |
               after_step(step, after_step(joined, in_comment)) << 4;
    }
    args.groups[group] = static_cast<u8>(joined);
  }
};

// A thread takes a group of steps from the state that it is entered in.
struct TakeSteps {
  using Args = Level;

  static HR_DEVICE void run(const Args& args, i64 group) {
    const u32 first = static_cast<u32>(group) * steps_per_thread;
    u32 state =
        args.groups == nullptr ? args.pieces.state_of_line(args.pieces.begin) : args.groups[group];
    // A word at a time, since each store holds up the next load.
    for (u32 i = first; i < lesser(first + steps_per_thread, args.count); i += sizeof(u64)) {
      auto* word = reinterpret_cast<u64*>(args.steps + i);
      const u64 steps = *word;
      u64 states = 0;
      HR_UNROLL
      for (u32 shift = 0; shift < 64; shift += 8) {
        states |= u64{state} << shift;
        state = after_step(static_cast<u8>(steps >> shift), state);
      }
      *word = states;
    }
  }
};

struct CountEnds {
  struct Args {
    Pieces pieces;
    u32 count;
    u64* sums;
  };

  static HR_DEVICE void run(const Args& args, i64 index) {
    const Pieces& pieces = args.pieces;
    const auto piece = static_cast<u32>(index);
    u64 ends = piece < args.count ? pieces.ends[piece] : 0;
    if (ends != 0 && pieces.format.has_quote) {
      pieces.walk(piece, pieces.steps[piece], pieces.quotes[piece], ends);
      pieces.ends[piece] = ends;
    }
    args.sums[piece] =
        count_ones(static_cast<u32>(ends)) + count_ones(static_cast<u32>(ends >> 32));
  }
};

struct FindLastEnd {
  struct Args {
    const u64* ends;
    const u64* sums;
    u32 count;
    LineCount* result;
  };

  static HR_DEVICE void run(const Args& args, i64 piece) {
    const u64 lines = args.sums[args.count];
    if (lines == 0 && piece == 0) *args.result = {0, 0};
    if (args.ends[piece] == 0 || args.sums[piece + 1] != lines) return;
    const i64 end = ((piece + 1) * piece_bytes) - leading_zeros(args.ends[piece]);
    *args.result = {static_cast<u32>(lines), static_cast<u32>(end)};
  }
};

struct ListStarts {
  struct Args {
    const u64* ends;
    const u64* sums;
    u32 begin;
    u32* starts;
  };

  static HR_DEVICE void run(const Args& args, i64 piece) {
    if (piece == 0) args.starts[0] = args.begin;
    u32* next = args.starts + args.sums[piece] + 1;
    for (u64 ends = args.ends[piece]; ends != 0; ends &= ends - 1) {
      *next++ = (static_cast<u32>(piece) * piece_bytes) + lowest_bit(ends) + 1;
    }
  }
};

}  // namespace

HR_MAP_KERNEL(mark_pieces, MarkPieces);
HR_MAP_KERNEL(join_steps, JoinSteps);
HR_MAP_KERNEL(take_steps, TakeSteps);
HR_MAP_KERNEL(count_ends, CountEnds);
HR_MAP_KERNEL(find_last_end, FindLastEnd);
HR_MAP_KERNEL(list_starts, ListStarts);

#ifndef __CUDACC__

namespace {

Buffer allocate_steps(Workspace& workspace, u32 count) {
  return workspace.allocate(round_up<std::size_t>(count, sizeof(u64)));
}

void find_states(Workspace& workspace, const Pieces& pieces, u8* steps, u32 count) {
  const u32 groups = divide_up(count, steps_per_thread);
  Buffer joined;
  if (groups > 1) {
    joined = allocate_steps(workspace, groups);
    launch(workspace.stream(), join_steps, groups, {steps, count, joined.data(), pieces});
    find_states(workspace, pieces, joined.data(), groups);
  }
  launch(workspace.stream(), take_steps, groups, {steps, count, joined.data(), pieces});
}

}  // namespace

LineEnds find_line_ends(Workspace& workspace, const DeviceText& text, const LineFormat& format) {
  Stream& stream = workspace.stream();
  const u32 count = divide_up(text.end, piece_bytes);
  LineEnds ends{workspace.allocate_array<u64>(count), workspace.allocate_array<u64>(count + 1),
                workspace.allocate(sizeof(LineCount))};
  const Buffer quotes = format.has_quote ? workspace.allocate_array<u64>(count) : Buffer();
  const Buffer steps = format.has_quote ? allocate_steps(workspace, count) : Buffer();
  const Pieces pieces{text.bytes.data(), text.begin,          text.end,    format,
                      quotes.as<u64>(),  ends.bits.as<u64>(), steps.data()};
  launch(stream, mark_pieces, count, pieces);
  if (format.has_quote) find_states(workspace, pieces, steps.data(), count);
  launch(stream, count_ends, count + 1, {pieces, count, ends.sums.as<u64>()});
  exclusive_sum(workspace, ends.sums);
  launch(stream, find_last_end, count,
         {pieces.ends, ends.sums.as<u64>(), count, ends.count.as<LineCount>()});
  return ends;
}

std::size_t line_ends_reservation(std::size_t text_bytes) {
  constexpr std::size_t small_buffers = 4;
  const std::size_t count = divide_up<std::size_t>(text_bytes, piece_bytes) + 1;
  return (2 * reserved_size(count * (sizeof(u64) + 1))) + sum_reservation(static_cast<i64>(count)) +
         (small_buffers * reserved_size(1));
}

Buffer list_line_starts(Workspace& workspace, const DeviceText& text, const LineEnds& ends,
                        u32 lines) {
  Buffer starts = workspace.allocate_array<u32>(i64{lines} + 1);
  launch(workspace.stream(), list_starts, divide_up(text.end, piece_bytes),
         {ends.bits.as<u64>(), ends.sums.as<u64>(), text.begin, starts.as<u32>()});
  return starts;
}

#endif

}  // namespace headrace::text
