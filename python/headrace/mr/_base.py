"""What all resources have in common."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod

from headrace import _core
from headrace._devices import DeviceChoice, check_choice, open_device
from headrace._errors import native_errors
from headrace._sizes import parse_size


def chosen_device(choice: DeviceChoice) -> _core.Device:
    check_choice(choice)
    return open_device(choice)


class _MemoryResource(ABC):
    _is_host_memory = False

    def __init__(self, *arguments: object, **keywords: object) -> None:
        """Takes the arguments to show in `repr`."""
        self._shown = [*map(repr, arguments), *(f"{k}={v!r}" for k, v in keywords.items())]
        self._lock = threading.RLock()
        self._bound: dict[_core.Device, _core.MemoryResource] = {}
        self._lent: dict[tuple[int, int], _core.MemoryResource] = {}

    def allocate(self, nbytes: int, *, device: DeviceChoice = "auto") -> int:
        """The address of new memory, which any stream may use at once."""
        if isinstance(nbytes, str):
            raise TypeError(f"nbytes must be a number of bytes, not {nbytes!r}")
        size = parse_size("nbytes", nbytes).bytes_of(0)
        with native_errors(limit_applies=False):
            native = self._bind(chosen_device(device))
            address = native.allocate(size)
        self._lent[address, size] = native
        return address

    def deallocate(self, ptr: int, nbytes: int) -> None:
        """Frees what `allocate` returned. No queued work may still use it."""
        native = self._lent.pop((ptr, nbytes), None)
        if native is None:
            raise ValueError(f"this resource has no allocation of {nbytes!r} bytes at {ptr!r}")
        native.deallocate(ptr, nbytes)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self._shown)})"

    def _bind(self, device: _core.Device) -> _core.MemoryResource:
        """The native resource on this device, which every engine that is given `self` shares."""
        with self._lock:
            if device not in self._bound:
                self._bound[device] = self._create(device)
            return self._bound[device]

    def _natives(self) -> list[_core.MemoryResource]:
        return list(self._bound.values())

    @abstractmethod
    def _create(self, device: _core.Device) -> _core.MemoryResource: ...


class _UpstreamResource(_MemoryResource):
    def __init__(self, upstream: object, **keywords: object) -> None:
        if not isinstance(upstream, _MemoryResource):
            raise TypeError(f"upstream must be a resource from headrace.mr, not {upstream!r}")
        super().__init__(upstream, **keywords)
        self._upstream = upstream
        self._is_host_memory = upstream._is_host_memory

    @property
    def upstream_mr(self) -> _MemoryResource:
        return self._upstream

    def get_upstream(self) -> _MemoryResource:
        return self._upstream
