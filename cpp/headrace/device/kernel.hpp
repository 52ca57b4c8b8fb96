// Kernels that are compiled with the library. Each .cu file is compiled twice: by nvcc for the
// GPU, and by the C++ compiler for the host device.
//
//   // scale.hpp
//   struct ScaleArgs { f32* values; f32 factor; };
//   extern const Kernel<ScaleArgs> scale_kernel;
//
//   // scale.cu
//   namespace {
//   struct Scale {
//     using Args = ScaleArgs;
//     static HR_DEVICE void run(const Args& args, i64 i) { args.values[i] *= args.factor; }
//   };
//   }
//   HR_MAP_KERNEL(scale_kernel, Scale);
//
//   launch(stream, scale_kernel, count, {values, 2.0F});
//
// A host function in a .cu file goes inside `#ifndef __CUDACC__`, so that it is defined once.
#pragma once

#include <type_traits>

#include "headrace/device/device.hpp"
#include "headrace/device/kernel_entry.hpp"

namespace headrace {

template <class Args>
struct Kernel {
  static_assert(std::is_trivially_copyable_v<Args>);
  KernelCode code;
};

// `count` is the number of indexes of a map kernel, or of blocks of a block kernel; 0 is fine.
template <class Args>
void launch(Stream& stream, const Kernel<Args>& kernel, i64 count,
            const std::type_identity_t<Args>& args) {
  stream.launch(kernel.code, count, &args, sizeof(Args));
}

}  // namespace headrace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#ifdef __CUDACC__

#define HR_DEFINE_KERNEL(name, Body, ENTRY, shape, threads, shared_bytes) \
  static ENTRY(name##_entry, Body) const void* name##_on_gpu() {          \
    return reinterpret_cast<const void*>(&name##_entry);                  \
  }                                                                       \
  static_assert(true)

#else

#ifdef HEADRACE_WITH_CUDA
#define HR_GPU_ENTRY(name) name##_on_gpu()
#else
#define HR_GPU_ENTRY(name) nullptr
#endif

#define HR_DEFINE_KERNEL(name, Body, ENTRY, shape, threads, shared_bytes)                \
  static ENTRY(name##_entry, Body) const void* name##_on_gpu();                          \
  extern const ::headrace::Kernel<Body::Args> name;                                      \
  const ::headrace::Kernel<Body::Args> name {                                            \
    {                                                                                    \
      #name, ::headrace::KernelCode::Shape::shape, threads, shared_bytes, &name##_entry, \
          HR_GPU_ENTRY(name)                                                             \
    }                                                                                    \
  }

#endif

#define HR_MAP_KERNEL(name, Body) \
  HR_DEFINE_KERNEL(name, Body, HR_MAP_ENTRY, map, ::headrace::map_threads, 0)
#define HR_BLOCK_KERNEL(name, Body) \
  HR_DEFINE_KERNEL(name, Body, HR_BLOCK_ENTRY, block, Body::threads, sizeof(Body::Shared))
// NOLINTEND(bugprone-macro-parentheses)
