// The layout of an ANS segment, as docs/codecs/ans.md specifies it.
#pragma once

#include "headrace/codec/pieces/frame.hpp"

namespace headrace::codec::ans {

inline constexpr u32 segment_bytes = 1U << 16;

HR_HOST_DEVICE constexpr pieces::Frame frame() { return {0xa1, segment_bytes}; }

// A segment's first byte. The second is the constant, or the number of lanes.
enum class Mode : u8 { constant = 0, coded = 1 };
inline constexpr u32 mode_bytes = 2;

// The frequencies come in groups, each with a width of its own. A lane holds a group.
inline constexpr u32 symbol_count = 256;
inline constexpr u32 group_symbols = 8;
inline constexpr u32 frequencies_at = mode_bytes + symbol_count / group_symbols / 2;

inline constexpr u32 slot_bits = 11;
inline constexpr u32 slot_count = 1U << slot_bits;

// A state stays in [least_state, least_state << 16), and moves 16 bits at a time.
inline constexpr u32 least_state = 1U << 15;
inline constexpr u32 word_bytes = 2;

// A lane owns 16 bytes of each row. They take four steps, of one byte for each of its states.
inline constexpr u32 lane_bytes = 16;
inline constexpr u32 lane_states = 4;
inline constexpr u32 row_steps = lane_bytes / lane_states;
inline constexpr u32 lane_state_bytes = 4 * lane_states;

// How many bytes of the row that starts at `row` belong to `lane`.
HR_DEVICE u32 bytes_of_lane(u32 lane, u32 lanes, u32 row, u32 content_bytes) {
  const u32 at = row + lane * lane_bytes;
  return lane < lanes && at < content_bytes ? lesser(lane_bytes, content_bytes - at) : 0;
}

}  // namespace headrace::codec::ans
