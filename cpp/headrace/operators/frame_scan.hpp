// The actor that streams an in-memory frame to the device.
#pragma once

#include "headrace/column/arrow_import.hpp"
#include "headrace/compute/join_filter.hpp"
#include "headrace/flow/channel.hpp"

namespace headrace {

// Sends this rank's contiguous share of `rows` rows. Without columns, `frame` is not used.
// Each chunk leaves out the rows that the filters so far reject.
Task<> scan_frame(Context& context, const HostFrame* frame, const std::vector<DataType>& types,
                  i64 rows, const ScanFilters& filters, Channel& output);

}  // namespace headrace
