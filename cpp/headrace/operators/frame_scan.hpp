// The actor that streams an in-memory frame to the device.
#pragma once

#include "headrace/column/arrow_import.hpp"
#include "headrace/flow/channel.hpp"

namespace headrace {

class FrameStream;

// How many of `rows` rows are this rank's share.
i64 rows_in_share(const QuerySettings& settings, i64 rows);

// Sends this rank's contiguous share of `rows` rows, or all of them if they are its share already.
// Without columns, `frame` is not used.
Task<> scan_frame(Context& context, const HostFrame* frame, const std::vector<DataType>& types,
                  i64 rows, Channel& output, bool is_share = false);

// Sends the rows of each of a stream's frames in turn.
Task<> scan_frames(Context& context, FrameStream& stream, const std::vector<DataType>& types,
                   Channel& output);

}  // namespace headrace
