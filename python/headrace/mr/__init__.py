"""Memory resources, which decide where an engine's device memory comes from.

A resource is a description until it is used on a device, so making one needs no GPU. A size is
bytes, or a string such as "1GiB" or "50%" of the device's memory.
"""

from headrace.mr._adaptors import (
    FailureCallbackResourceAdaptor,
    LimitingResourceAdaptor,
    LoggingResourceAdaptor,
    PrefetchResourceAdaptor,
    StatisticsResourceAdaptor,
    TrackingResourceAdaptor,
)
from headrace.mr._base import _MemoryResource as _MemoryResource
from headrace.mr._resources import (
    CudaAsyncMemoryResource,
    CudaMemoryResource,
    ManagedMemoryResource,
    PinnedHostMemoryResource,
    PoolMemoryResource,
    available_device_memory,
    release_default_pool,
)

__all__ = [
    "CudaAsyncMemoryResource",
    "CudaMemoryResource",
    "FailureCallbackResourceAdaptor",
    "LimitingResourceAdaptor",
    "LoggingResourceAdaptor",
    "ManagedMemoryResource",
    "PinnedHostMemoryResource",
    "PoolMemoryResource",
    "PrefetchResourceAdaptor",
    "StatisticsResourceAdaptor",
    "TrackingResourceAdaptor",
    "available_device_memory",
    "release_default_pool",
]
