// Gives the resources their cuda::mr properties, so that they convert to CCCL's resource_ref and
// async_resource_ref. This is the only header that needs CCCL. Version 3.0 offers cuda::mr only if
// LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE is defined.
#pragma once

#include <cuda/memory_resource>

#include "headrace/memory/managed.hpp"
#include "headrace/memory/resource.hpp"

namespace headrace {

// Kernels reach pinned memory too.
constexpr void get_property(const MemoryResource&, ::cuda::mr::device_accessible) noexcept {}
constexpr void get_property(const ManagedMemoryResource&, ::cuda::mr::host_accessible) noexcept {}
constexpr void get_property(const PinnedHostMemoryResource&, ::cuda::mr::host_accessible) noexcept {
}

}  // namespace headrace
