"""The sources of memory, and the pool."""

from __future__ import annotations

from headrace import _core
from headrace._devices import DeviceChoice
from headrace._errors import native_errors
from headrace._sizes import Size, parse_size
from headrace.mr._base import _MemoryResource, _UpstreamResource, chosen_device

_UNLIMITED = 2**64 - 1


class CudaMemoryResource(_MemoryResource):
    """Asks the device for each allocation. Every free waits for the device, so put a pool on it."""

    def __init__(self) -> None:
        super().__init__()

    def _create(self, device: _core.Device) -> _core.MemoryResource:
        return _core.cuda_resource(device)


class CudaAsyncMemoryResource(_MemoryResource):
    """The driver's stream-ordered pool. It keeps idle memory up to `release_threshold`, or all."""

    def __init__(
        self, initial_pool_size: int | str | None = None, release_threshold: int | str | None = None
    ) -> None:
        super().__init__(initial_pool_size=initial_pool_size, release_threshold=release_threshold)
        self._initial = _optional_size("initial_pool_size", initial_pool_size)
        self._threshold = _optional_size("release_threshold", release_threshold)

    def _create(self, device: _core.Device) -> _core.MemoryResource:
        return _core.async_resource(
            device, _bytes(self._initial, device, 0), _bytes(self._threshold, device, _UNLIMITED)
        )


class ManagedMemoryResource(_MemoryResource):
    """Memory that the driver pages between device and host, so there can be more than the card has.

    It is unverified on hardware. `prefer_device` makes the device its preferred location.
    """

    def __init__(self, *, prefer_device: bool = False) -> None:
        super().__init__(prefer_device=prefer_device)
        self._prefer_device = bool(prefer_device)

    def _create(self, device: _core.Device) -> _core.MemoryResource:
        return _core.managed_resource(device, self._prefer_device)


class PinnedHostMemoryResource(_MemoryResource):
    """Page-locked host memory, for copies. An engine does not take it."""

    _is_host_memory = True

    def __init__(self) -> None:
        super().__init__()

    def _create(self, device: _core.Device) -> _core.MemoryResource:
        return _core.pinned_resource(device)


class PoolMemoryResource(_UpstreamResource):
    """A stream-ordered pool that takes large blocks from `upstream` and reuses them.

    `upstream_mr` is RMM's name for `upstream`.
    """

    def __init__(
        self,
        upstream: _MemoryResource | None = None,
        initial_pool_size: int | str | None = 0,
        maximum_pool_size: int | str | None = None,
        *,
        upstream_mr: _MemoryResource | None = None,
    ) -> None:
        if upstream is not None and upstream_mr is not None:
            raise TypeError("give upstream or upstream_mr, not both")
        super().__init__(
            upstream_mr if upstream is None else upstream,
            initial_pool_size=initial_pool_size,
            maximum_pool_size=maximum_pool_size,
        )
        self._given_sizes = (initial_pool_size, maximum_pool_size)
        self._initial = _optional_size("initial_pool_size", initial_pool_size)
        self._maximum = None
        if maximum_pool_size is not None:
            self._maximum = parse_size("maximum_pool_size", maximum_pool_size)
            if self._initial is not None and self._initial.is_share == self._maximum.is_share:
                self._require_order(self._initial.amount <= self._maximum.amount)

    def pool_size(self) -> int:
        """The bytes taken from upstream, whether in use or idle."""
        return sum(native.pool_size() for native in self._natives())

    def release(self) -> None:
        """Gives idle memory back. What is in use stays."""
        with native_errors():
            for native in self._natives():
                native.release()

    def _create(self, device: _core.Device) -> _core.MemoryResource:
        initial = _bytes(self._initial, device, 0)
        maximum = _bytes(self._maximum, device, _UNLIMITED)
        self._require_order(initial <= maximum)
        return _core.pool_resource(device, self._upstream._bind(device), initial, maximum)

    def _require_order(self, ordered: bool) -> None:
        if not ordered:
            initial, maximum = self._given_sizes
            raise ValueError(f"initial_pool_size {initial!r} exceeds maximum_pool_size {maximum!r}")


def available_device_memory(device: DeviceChoice = "auto") -> tuple[int, int]:
    """The free and the total bytes, as the driver counts them for all processes."""
    with native_errors():
        used, free = _core.memory_usage(chosen_device(device))
    return free, used + free


def release_default_pool(device: DeviceChoice = "auto") -> None:
    """Gives back the idle memory of the pool that engines use unless they are given a resource."""
    with native_errors():
        _core.default_resource(chosen_device(device)).release()


def _optional_size(name: str, value: int | str | None) -> Size | None:
    return None if value is None else parse_size(name, value, allow_zero=True)


def _bytes(size: Size | None, device: _core.Device, default: int) -> int:
    return default if size is None else size.bytes_of(device.total_bytes)
