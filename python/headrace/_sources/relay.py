"""Carries a source's batches from the driver's process, where it must run, to rank 0's.

The rank says in each reply whether it has room, and the driver's next call then brings a load.
"""

from __future__ import annotations

import threading
from collections import deque
from contextlib import closing

import polars as pl

from headrace._sources.source import Batches, Source
from headrace._sources.threads import start_reader

LOAD_BYTES = 32 << 20

Load = list[pl.DataFrame | None]  # None marks the end.


class Relay:
    """Stands for the source on a rank. It is empty when it is pickled."""

    def __init__(self) -> None:
        self._waiting: deque[pl.DataFrame | None] = deque()
        self._changed = threading.Condition()
        self._has_started = False

    def __reduce__(self) -> tuple[type[Relay], tuple[()]]:
        return Relay, ()

    @property
    def has_room(self) -> bool:
        return self._has_started and not self._waiting

    def put(self, load: Load) -> None:
        with self._changed:
            self._waiting.extend(load)
            self._changed.notify()

    def batches(self) -> Batches:
        self._has_started = True
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                frame = self._waiting.popleft()
            if frame is None:
                return
            yield frame

    def check_repeatable(self, why: str) -> None:
        """That is for the driver to check."""


class Supplier:
    """Reads a load ahead on a thread of its own, from the first `take` on."""

    def __init__(self, source: Source, columns: list[str]) -> None:
        self._source = source
        self._columns = columns
        self._changed = threading.Condition()
        self._load: Load = []
        self._bytes = 0.0
        self._failure: BaseException | None = None
        self._is_closed = False
        self._has_started = False

    def take(self) -> Load:
        """What is ready, which may be nothing. It raises the source's error after its last rows."""
        if not self._has_started:
            self._has_started = True
            start_reader(self._run)
        with self._changed:
            load, self._load, self._bytes = self._load, [], 0
            self._changed.notify()
            if not load and self._failure is not None:
                raise self._failure
            return load

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()

    def _run(self) -> None:
        try:
            with closing(self._source.batches()) as batches:
                for batch in batches:
                    if not self._add(_narrowed(batch, self._columns)):
                        return
            self._add(None)
        except BaseException as error:
            self._failure = error

    def _add(self, frame: pl.DataFrame | None) -> bool:
        with self._changed:
            self._load.append(frame)
            # Even a batch without columns counts, so that an endless source is held up.
            self._bytes += 1024 + (0 if frame is None else frame.estimated_size())
            self._changed.wait_for(lambda: self._bytes < LOAD_BYTES or self._is_closed)
            return not self._is_closed


def _narrowed(batch: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    if not columns:
        return pl.DataFrame(height=batch.height)
    return pl.DataFrame([batch.get_column(name) for name in columns])
