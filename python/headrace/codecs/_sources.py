"""Finds the bytes of what a user passes, on the host or on a GPU, without a copy."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from headrace import _core
from headrace.codecs._device_bytes import DLPACK_CUDA

_DLPACK_GPU = (DLPACK_CUDA, 13)  # Ordinary and managed.
_LEGACY_STREAM = 1


@dataclass(frozen=True)
class DeviceSource:
    owner: object
    address: int
    size: int
    gpu: int | None  # Empty data may be on none.
    stream: int | None  # Where work that writes the data may still be queued.


Source = memoryview | DeviceSource


def source_of(data: Any) -> Source:
    if not isinstance(data, bytes | bytearray | memoryview):
        kind, ordinal = data.__dlpack_device__() if hasattr(data, "__dlpack_device__") else (0, 0)
        if kind in _DLPACK_GPU:
            return _from_dlpack(data, ordinal)
        if hasattr(data, "__cuda_array_interface__"):
            return _from_array_interface(data, data.__cuda_array_interface__)
    try:
        view = memoryview(data)
    except TypeError:
        raise TypeError(
            f"data must be a bytes-like object or a CUDA array, not {type(data).__name__}"
        ) from None
    if "O" in re.sub(":[^:]*:", "", view.format):  # Colons enclose the names of fields.
        raise TypeError("data must hold its values, and this array holds Python objects")
    if view.nbytes == 0:
        return memoryview(b"")
    if not view.c_contiguous:
        raise _not_contiguous()
    return view.cast("B")


def size_of(source: Source) -> int:
    return source.size if isinstance(source, DeviceSource) else source.nbytes


def _from_dlpack(data: Any, gpu: int) -> DeviceSource:
    try:
        capsule = data.__dlpack__(stream=_LEGACY_STREAM, max_version=(1, 0))
    except TypeError:  # Older producers have no max_version.
        capsule = data.__dlpack__(stream=_LEGACY_STREAM)
    array = _core.ForeignArray(capsule)
    if not array.is_contiguous:
        raise _not_contiguous()
    return DeviceSource(array, array.address, array.size, gpu, _LEGACY_STREAM)


def _from_array_interface(data: object, interface: Mapping[str, Any]) -> DeviceSource:
    if interface.get("mask") is not None:
        raise ValueError("data must not be a masked array")
    shape, item_size = interface["shape"], int(interface["typestr"][2:].partition("[")[0])
    size = math.prod(shape) * item_size
    if size == 0:
        return DeviceSource(data, 0, 0, None, None)
    for axis, stride in enumerate(interface.get("strides") or ()):
        if shape[axis] > 1 and stride != math.prod(shape[axis + 1 :]) * item_size:
            raise _not_contiguous()
    address = interface["data"][0]
    gpu = _core.gpu_holding(address)
    if gpu is None:
        raise ValueError("data has a CUDA array interface, but is not in a GPU's memory")
    # Before version 3 there was no stream to name, and producers used the default one.
    return DeviceSource(data, address, size, gpu, interface.get("stream", _LEGACY_STREAM))


def _not_contiguous() -> ValueError:
    return ValueError("data must be contiguous, in row-major order; copy it first")
