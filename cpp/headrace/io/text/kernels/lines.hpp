// Finds the lines of a text on the device, although quoted fields hold line ends and comments hold
// quotes. Each piece of 64 bytes works out what it does to every state that it may be entered in,
// and a scan over those functions tells each piece its state.
#pragma once

#include <cstddef>

#include "headrace/io/text/kernels/line_format.hpp"
#include "headrace/memory/workspace.hpp"

namespace headrace::text {

inline constexpr u32 piece_bytes = 64;

// A line starts at `begin`. The buffer holds whole pieces.
struct DeviceText {
  Buffer bytes;
  u32 begin = 0;
  u32 end = 0;
};

struct LineCount {
  u32 lines;
  u32 end;  // Of the last one, if there is any.
};

struct LineEnds {
  Buffer bits;   // A u64 for each piece.
  Buffer sums;   // A u64 for each piece and one more: the lines that end before it.
  Buffer count;  // A `LineCount`.
};

LineEnds find_line_ends(Workspace& workspace, const DeviceText& text, const LineFormat& format);
std::size_t line_ends_reservation(std::size_t text_bytes);

// A u32 for each line, and one for what follows the last.
Buffer list_line_starts(Workspace& workspace, const DeviceText& text, const LineEnds& ends,
                        u32 lines);

}  // namespace headrace::text
