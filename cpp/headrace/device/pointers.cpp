#include "headrace/device/pointers.hpp"

#ifdef HEADRACE_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace headrace {

std::optional<int> gpu_holding([[maybe_unused]] const void* address) {
#ifdef HEADRACE_WITH_CUDA
  cudaPointerAttributes attributes{};
  if (cudaPointerGetAttributes(&attributes, address) != cudaSuccess) {
    static_cast<void>(cudaGetLastError());
  } else if (attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged) {
    return attributes.device;
  }
#endif
  return std::nullopt;
}

}  // namespace headrace
