"""Memory resources, which decide where an engine's device memory comes from.

A resource is a description until a query uses it, so making one needs no GPU.
"""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod

from headrace import _core, _sizes

__all__ = ["CudaMemoryResource", "PoolMemoryResource"]


class _MemoryResource(ABC):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bound: dict[_core.Device, _core.MemoryResource] = {}

    def _bind(self, device: _core.Device) -> _core.MemoryResource:
        """The native resource on this device, which every engine that is given `self` shares."""
        with self._lock:
            if device not in self._bound:
                self._bound[device] = self._create(device)
            return self._bound[device]

    @abstractmethod
    def _create(self, device: _core.Device) -> _core.MemoryResource: ...


class CudaMemoryResource(_MemoryResource):
    """Asks the device for each allocation. Every free waits for the device, so put a pool on it."""

    def _create(self, device: _core.Device) -> _core.MemoryResource:
        return _core.cuda_resource()

    def __repr__(self) -> str:
        return "CudaMemoryResource()"


class PoolMemoryResource(_MemoryResource):
    """A stream-ordered pool that takes large blocks from `upstream` and reuses them.

    A size is bytes, or a string such as "1GiB" or "50%" of the device's memory.
    """

    def __init__(
        self,
        upstream: _MemoryResource,
        initial_pool_size: int | str = 0,
        maximum_pool_size: int | str | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(upstream, _MemoryResource):
            raise TypeError(f"upstream must be a resource from headrace.mr, not {upstream!r}")
        self._upstream = upstream
        self._given_sizes = (initial_pool_size, maximum_pool_size)
        self._initial = _sizes.parse_size("initial_pool_size", initial_pool_size, allow_zero=True)
        self._maximum = None
        if maximum_pool_size is not None:
            self._maximum = _sizes.parse_size("maximum_pool_size", maximum_pool_size)
            if self._initial.is_share == self._maximum.is_share:
                self._require_order(self._initial.amount <= self._maximum.amount)

    def _create(self, device: _core.Device) -> _core.MemoryResource:
        initial = self._initial.bytes_of(device.total_bytes)
        maximum = None if self._maximum is None else self._maximum.bytes_of(device.total_bytes)
        self._require_order(maximum is None or initial <= maximum)
        return _core.pool_resource(device, self._upstream._bind(device), initial, maximum)

    def _require_order(self, ordered: bool) -> None:
        if not ordered:
            initial, maximum = self._given_sizes
            raise ValueError(f"initial_pool_size {initial!r} exceeds maximum_pool_size {maximum!r}")

    def __repr__(self) -> str:
        initial, maximum = self._given_sizes
        return (
            f"PoolMemoryResource({self._upstream!r}, initial_pool_size={initial!r}, "
            f"maximum_pool_size={maximum!r})"
        )
