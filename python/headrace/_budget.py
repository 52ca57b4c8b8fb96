"""Turns an engine's options into its budget of device memory, and the tiers behind it."""

from __future__ import annotations

import os
import tempfile

from headrace import _core
from headrace._errors import OutOfMemoryError
from headrace._host_memory import host_memory_bytes
from headrace._options import StreamingOptions
from headrace._sizes import format_bytes, parse_size

# Queries finish within the first. Between the two they are tried, and simple ones finish too.
_MINIMUM_BYTES = 32 << 20
_REFUSED_BELOW_BYTES = 1 << 20


def make_budget(options: StreamingOptions, device: _core.Device) -> _core.Budget:
    size = parse_size("device_memory_limit", options.device_memory_limit)
    limit = size.bytes_of(device.total_bytes)
    if limit < _REFUSED_BELOW_BYTES:
        raise OutOfMemoryError(
            f"a device_memory_limit of {format_bytes(limit)} is below the minimum; raise it to at"
            f" least {format_bytes(_MINIMUM_BYTES)}"
        )
    budget = _core.Budget(limit)
    _core.allow_spilling(budget, host_spill_bytes(options), os.fsencode(spill_folder(options)))
    return budget


def make_cache(
    options: StreamingOptions,
    device: _core.Device,
    resource: _core.MemoryResource,
    budget: _core.Budget,
    settling_nanoseconds: int | None,
) -> _core.ScanCache:
    size = None
    if options.cache_size != "auto":
        chosen = parse_size("cache_size", options.cache_size, allow_zero=True)
        size = chosen.bytes_of(device.total_bytes)
    return _core.ScanCache(device, resource, budget, size, settling_nanoseconds)


def may_spill(options: StreamingOptions) -> bool:
    return options.spill_to_disk or host_spill_bytes(options) > 0


def host_spill_bytes(options: StreamingOptions) -> int:
    size = parse_size("host_memory_limit", options.host_memory_limit, allow_zero=True)
    return size.bytes_of(host_memory_bytes())


def spill_folder(options: StreamingOptions) -> str:
    if not options.spill_to_disk:
        return ""
    if options.spill_directory is not None:
        return os.path.abspath(options.spill_directory)
    try:
        return tempfile.gettempdir()
    except OSError:  # None is writable, which matters only to a query that has to spill there.
        return "/tmp"
