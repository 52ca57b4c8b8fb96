"""When there is a bar, and what it says.

The thread that waits for a query draws it between two waits, so it needs no thread or signal.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from headrace import _core
from headrace._progress.input_size import InputSize, rows_scanned
from headrace._progress.screens import Screen, find_screen
from headrace._sizes import format_bytes
from headrace._translate import Translation

_DELAY_SECONDS = 2.0
_REDRAW_SECONDS = 0.2


class ProgressBar:
    def __init__(self, translation: Translation) -> None:
        self._translation = translation
        self._started = time.monotonic()
        self._due = self._started + _DELAY_SECONDS
        self._screen: Screen | None = None
        self._input: InputSize | None = None

    def tick(self, metrics: Callable[[], _core.Metrics] | None = None) -> None:
        """Without `metrics`, it shows only the time."""
        now = time.monotonic()
        # While another thread waits, the main one has the screen.
        if now < self._due or threading.current_thread() is not threading.main_thread():
            return
        self._due = math.inf
        with suppress(OSError, ValueError):  # A screen that has closed must not end the query.
            self._screen = self._screen or find_screen()
            if self._screen is not None:
                self._draw(self._screen, now - self._started, metrics() if metrics else None)
                self._due = now + _REDRAW_SECONDS

    def hide(self) -> None:
        """Until the next tick."""
        if self._screen is not None:
            with suppress(OSError, ValueError):
                self._screen.clear()

    def _draw(self, screen: Screen, seconds: float, metrics: _core.Metrics | None) -> None:
        share = None
        facts = [f"{seconds:.0f} s"]
        if metrics is not None:
            self._input = self._input or InputSize.of(self._translation)
            share = self._input.share_read(metrics)
            facts.append(f"{rows_scanned(metrics):,} rows")
            if spilled := metrics["spilled_host_bytes"] + metrics["spilled_disk_bytes"]:
                facts.append(f"{format_bytes(spilled)} spilled")
        if share is not None:
            facts.insert(0, f"{share:.0%} read")
        screen.draw(share, ", ".join(facts))
