"""Watches the driver's own figure for used device memory, which includes other processes."""

from __future__ import annotations

import threading
from typing import Self

from headrace import _core
from headrace._errors import native_errors

_INTERVAL_SECONDS = 0.005


def used_bytes(device: _core.Device) -> int:
    with native_errors():
        return _core.memory_usage(device)[0]


class UsageSampler:
    """Samples from a thread for as long as its `with` block runs, and once more at its end."""

    def __init__(self, device: _core.Device) -> None:
        self.peak_bytes = 0
        self._device = device
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="headrace-usage", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._thread.join()
        self._sample()

    def _watch(self) -> None:
        while not self._stop.wait(_INTERVAL_SECONDS):
            self._sample()

    def _sample(self) -> None:
        self.peak_bytes = max(self.peak_bytes, used_bytes(self._device))
