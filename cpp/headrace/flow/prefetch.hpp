// Brings managed memory to the device ahead of the kernels that read it, so that they do not fault
// on each page. With any other memory these do nothing.
#pragma once

#include "headrace/column/column.hpp"
#include "headrace/flow/context.hpp"

namespace headrace {

[[nodiscard]] bool uses_managed_memory(const Context& context);

// These queue the moves on the workspace's stream. A buffer may be dropped before they have run.
void prefetch_managed(const Context& context, Workspace& workspace, const Buffer& buffer);
void prefetch_managed(const Context& context, Workspace& workspace, const Chunk& chunk);

}  // namespace headrace
