"""Headrace's exceptions, and the one that each kind of native error becomes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from polars.exceptions import (
    ColumnNotFoundError,
    ComputeError,
    InvalidOperationError,
    OutOfBoundsError,
    SchemaError,
    ShapeError,
)

from headrace import _core


class UnsupportedError(Exception):
    """Headrace cannot run all of a query, and Polars may not or can no longer take it over."""


class OutOfMemoryError(MemoryError):
    """A query needs more device memory than it may have."""


class DeviceFullError(OutOfMemoryError):
    """Memory ran out below every limit that was set, so something else has taken it."""


class RankLostError(ConnectionError):
    """A rank has died, has left, or cannot be reached."""


class CancelledError(ComputeError):
    """A query was cancelled. Polars raises a ComputeError for its own."""

    def __init__(self, message: str = "query interrupted") -> None:
        super().__init__(message)


_EXCEPTIONS: dict[str, type[Exception]] = {
    "unsupported": UnsupportedError,
    "invalid_operation": InvalidOperationError,
    "compute": ComputeError,
    "shape": ShapeError,
    "out_of_bounds": OutOfBoundsError,
    "schema": SchemaError,
    "missing_column": ColumnNotFoundError,
    "corrupt_data": ComputeError,
    "file_not_found": FileNotFoundError,
    "permission_denied": PermissionError,
    "io": OSError,
    "rank_lost": RankLostError,
    "out_of_memory": OutOfMemoryError,
    "device_full": DeviceFullError,
    "cancelled": CancelledError,
    "device": RuntimeError,
    "internal": RuntimeError,
}


@contextmanager
def native_errors(*, limit_applies: bool = True) -> Iterator[None]:
    """Turns the native engine's errors into the exceptions that users see."""
    try:
        yield
    except _core.Error as error:
        kind, message = error.args
        if limit_applies and kind == "device_full":
            message += (
                "; the device ran out before device_memory_limit was reached, so free some of its"
                " memory or lower the limit"
            )
        raise _EXCEPTIONS[kind](message) from None
