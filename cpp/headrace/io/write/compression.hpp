// Compresses all the pieces of a batch together, each into a stream of its own.
#pragma once

#include <vector>

#include "headrace/flow/context.hpp"
#include "headrace/io/sink_request.hpp"
#include "headrace/io/write/assembly.hpp"

namespace headrace::writing {

struct Pieces {
  Buffer storage;
  std::vector<DeviceBytes> each;
};

// Without compression, the pieces come back as they are.
Task<Pieces> compress(Context& context, Workspace& workspace, FileSinkRequest::Compression kind,
                      Pieces pieces);

// The complete buffer.
Task<Buffer> assemble(Context& context, Workspace& workspace, const Assembly& assembly);

}  // namespace headrace::writing
