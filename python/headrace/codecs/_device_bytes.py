"""The result of a call on device data."""

from __future__ import annotations

from typing import Any

from headrace import _core
from headrace._errors import native_errors

DLPACK_CUDA = 2


class DeviceBytes:
    """Bytes on a GPU, which CuPy, PyTorch and JAX take as a uint8 array without a copy.

    They are complete, so any stream may use them at once. `bytes(...)` copies them to the host.
    """

    def __init__(self, owner: _core.Allocation, address: int, size: int, gpu: int) -> None:
        owner.share()
        self._owner = owner
        self._address = address
        self._size = size
        self._gpu = gpu

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<DeviceBytes: {self._size} on GPU {self._gpu}>"

    def __bytes__(self) -> bytes:
        with native_errors():
            return _core.DeviceQueue(self._gpu).download(self._address, [0], [self._size])[0]

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "shape": (self._size,),
            "typestr": "|u1",
            "data": (self._address if self._size else 0, False),
            "stream": None,
            "version": 3,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._gpu

    def __dlpack__(self, *, stream: object = None, **options: Any) -> object:
        array = _core.export_device_bytes(self._owner, self._address, self._size, self._gpu)
        return array.__dlpack__(**options)
