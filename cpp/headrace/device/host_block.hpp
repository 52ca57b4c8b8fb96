// Runs a block kernel on the CPU. Blocks run one after another, and a block's threads are fibers
// that take turns in a seeded random order, so code that leans on an order that CUDA does not
// promise goes wrong here too.
#pragma once

#include "headrace/device/device.hpp"

namespace headrace {

// One call at a time in the whole process. Throws if threads wait at different barriers.
void run_host_blocks(const KernelCode& kernel, u32 blocks, const void* args);

// From a thread of a running block: lets a random thread run, which may be this one.
void yield_host_thread();

}  // namespace headrace
