// Turns a kernel's body into an entry point for whichever compiler is reading it.
//
// A map body has `Args` and `static HR_DEVICE void run(const Args&, i64 index)`.
// A block body has `Args`, `Shared` (its shared memory, which starts undefined), `threads`,
// optionally `min_blocks` per multiprocessor, and `static HR_DEVICE void run(const Args&,
// Shared&)`.
#pragma once

#include "headrace/device/portable.hpp"
#include "headrace/device/simt.hpp"

namespace headrace {

inline constexpr u32 map_threads = 256;

struct NoShared {};

template <class Body>
inline constexpr int min_blocks_of = 1;
template <class Body>
  requires(Body::min_blocks > 0)
inline constexpr int min_blocks_of<Body> = Body::min_blocks;

}  // namespace headrace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#ifdef __CUDACC__

#define HR_MAP_ENTRY(entry, Body)                                                         \
  __global__ void __launch_bounds__(::headrace::map_threads)                              \
      entry(const __grid_constant__ Body::Args args, ::headrace::i64 count) {             \
    const ::headrace::i64 index =                                                         \
        static_cast<::headrace::i64>(blockIdx.x) * ::headrace::map_threads + threadIdx.x; \
    if (index < count) Body::run(args, index);                                            \
  }

#define HR_BLOCK_ENTRY(entry, Body)                                                 \
  __global__ void __launch_bounds__(Body::threads, ::headrace::min_blocks_of<Body>) \
      entry(const __grid_constant__ Body::Args args, ::headrace::i64) {             \
    extern __shared__ __align__(16) unsigned char block_shared_memory[];            \
    Body::run(args, *reinterpret_cast<Body::Shared*>(block_shared_memory));         \
  }

#define HR_EXPORT extern "C"

#else

#define HR_MAP_ENTRY(entry, Body)                                               \
  void entry(const void* args, ::headrace::i64 count, ::headrace::HostBlock*) { \
    for (::headrace::i64 index = 0; index < count; ++index) {                   \
      Body::run(*static_cast<const Body::Args*>(args), index);                  \
    }                                                                           \
  }

#define HR_BLOCK_ENTRY(entry, Body)                                                               \
  void entry(const void* args, ::headrace::i64, ::headrace::HostBlock* block) {                   \
    ::headrace::host_block = block;                                                               \
    Body::run(*static_cast<const Body::Args*>(args), *static_cast<Body::Shared*>(block->shared)); \
  }

#define HR_EXPORT extern "C" __attribute__((visibility("default")))

#endif
// NOLINTEND(bugprone-macro-parentheses)
