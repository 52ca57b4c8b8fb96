// The calls into CUB, which only nvcc can compile, behind plain signatures.
// Like CUB's own, each only sets the scratch's size when it is given no scratch memory.
#pragma once

#include <cstddef>
#include <functional>

#include "headrace/memory/workspace.hpp"

namespace headrace {

struct CubScratch {
  void* memory;
  std::size_t bytes;
  void* stream;
};

struct SortBuffers {
  u64* keys;
  u64* other_keys;
  u32* values;
  u32* other_values;
};

void cub_select(CubScratch& scratch, const u8* flags, std::size_t size, u32* indexes, u64* count);
void cub_exclusive_sum(CubScratch& scratch, u64* values, std::size_t size);
// Sets `swapped` if the result is in the other buffers.
void cub_sort_pairs(CubScratch& scratch, SortBuffers buffers, std::size_t size, int bits,
                    bool& swapped);

// Queues `on_host` on the host device. On a GPU, sizes and allocates scratch and calls `on_gpu`.
inline void run_primitive(Workspace& workspace, std::function<void()> on_host,
                          const std::function<void(CubScratch&)>& on_gpu) {
  if (workspace.device().is_host()) {
    workspace.stream().submit([work = std::move(on_host)](void*) { work(); });
    return;
  }
  CubScratch scratch{nullptr, 0, nullptr};
  Buffer memory;  // Outlives `submit`, so that it is freed after the work in stream order.
  workspace.stream().submit([&](void* stream) {
    scratch.stream = stream;
    on_gpu(scratch);
    memory = workspace.allocate(greater<std::size_t>(scratch.bytes, 1));
    scratch.memory = memory.data();
    on_gpu(scratch);
  });
}

}  // namespace headrace

#ifdef HEADRACE_WITH_CUDA
#define HR_ON_GPU(call) [&](CubScratch& scratch) { call; }
#else
#define HR_ON_GPU(call) nullptr
#endif
