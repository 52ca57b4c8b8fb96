// The actor that encodes rows on the device, and writes them to files.
#pragma once

#include <vector>

#include "headrace/flow/channel.hpp"
#include "headrace/io/sink_request.hpp"

namespace headrace {

std::vector<DataType> file_list_types(const FileSinkRequest& request, std::vector<DataType> input);

// The input is ordered.
Task<> sink_to_files(Context& context, const FileSinkRequest& request, Channel& input,
                     Channel& output);

}  // namespace headrace
