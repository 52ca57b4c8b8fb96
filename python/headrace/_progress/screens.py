"""Where a bar is drawn: in a terminal, in a notebook, or nowhere."""

from __future__ import annotations

import html
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol, TextIO

_CELLS = 20
_SWEEP_CELLS = 3

_ERASE_FROM_CURSOR = "\x1b[K"
# The cursor returns to where the user's text ends, and a long line does not wrap.
_IN_PLACE = "\x1b7\x1b[?7l{}\x1b[K\x1b[?7h\x1b8"


class Screen(Protocol):
    def draw(self, share: float | None, text: str) -> None: ...
    def clear(self) -> None: ...


def find_screen() -> Screen | None:
    ipython = sys.modules.get("IPython")
    if ipython is not None and hasattr(ipython.get_ipython(), "kernel"):
        return _Notebook(sys.modules["IPython.display"].DisplayHandle())
    streams = (sys.stdout, sys.stderr)
    is_terminal = all(hasattr(stream, "isatty") and stream.isatty() for stream in streams)
    if is_terminal and hasattr(sys.stderr, "fileno") and os.environ.get("TERM") != "dumb":
        return _Terminal(sys.stderr.fileno())
    return None


class _Terminal:
    """While the bar shows, whatever Python writes to the terminal erases it first."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._lock = threading.RLock()
        self._is_drawn = False
        self._draws = 0
        self._watched: list[tuple[TextIO, Callable[[str], int]]] = []

    def draw(self, share: float | None, text: str) -> None:
        if self._is_background_job():
            return
        self._draws += 1
        if share is None:
            cells = " " * (self._draws % (_CELLS - _SWEEP_CELLS + 1)) + "#" * _SWEEP_CELLS
        else:
            cells = "#" * round(share * _CELLS)
        if not self._lock.acquire(blocking=False):
            return
        try:
            for stream in (sys.stdout, sys.stderr):
                self._watch(stream)
                stream.flush()
            self._is_drawn = True
            self._send(_IN_PLACE.format(f"Headrace [{cells:<{_CELLS}}] {text}"))
        finally:
            self._lock.release()

    def clear(self) -> None:
        while self._watched:
            stream, write = self._watched.pop()
            if vars(stream).get("write") is write:
                del vars(stream)["write"]
        self._erase()

    def _watch(self, stream: TextIO) -> None:
        """The method is replaced, and not the stream, which log handlers already hold."""
        if not hasattr(stream, "__dict__") or "write" in vars(stream):
            return
        plain_write = stream.write

        def write(text: str) -> int:
            with self._lock:
                with suppress(OSError):
                    self._erase()
                return plain_write(text)

        self._watched.append((stream, write))
        vars(stream)["write"] = write

    def _erase(self) -> None:
        if self._is_drawn:
            self._is_drawn = False
            self._send(_ERASE_FROM_CURSOR)

    def _send(self, text: str) -> None:
        os.write(self._descriptor, text.encode())

    def _is_background_job(self) -> bool:
        try:
            return os.tcgetpgrp(self._descriptor) != os.getpgrp()
        except OSError:  # The terminal is not this process's own, so it has no jobs there.
            return False


class _Notebook:
    """The bar is an output of its own, beside the cell's others."""

    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._has_output = False
        self._is_drawn = False

    def draw(self, share: float | None, text: str) -> None:
        value = "" if share is None else f' value="{share:.2f}"'
        markup = f"Headrace <progress{value}></progress> {html.escape(text)}"
        show = self._handle.update if self._has_output else self._handle.display
        self._has_output = self._is_drawn = True
        show({"text/html": markup, "text/plain": ""}, raw=True)

    def clear(self) -> None:
        if self._is_drawn:
            self._is_drawn = False
            self._handle.update({"text/html": "", "text/plain": ""}, raw=True)
