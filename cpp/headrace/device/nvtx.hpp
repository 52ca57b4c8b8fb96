// Named ranges in the NVTX domain "headrace", for profilers such as Nsight Systems. Without a
// profiler they cost a few nanoseconds, and without CUDA they do nothing.
#pragma once

#include <cstdint>

namespace headrace::nvtx {

// These nest, on one thread.
void push(const char* name);
void pop();

// These may overlap, and end on any thread.
std::uint64_t start(const char* name);
void end(std::uint64_t range);

}  // namespace headrace::nvtx
