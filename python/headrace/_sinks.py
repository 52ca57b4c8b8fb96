"""File sinks: Headrace computes the rows, and Polars writes them as they come."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing

import polars as pl
from polars.io.plugins import register_io_source

from headrace._background import run_in_thread, wait_until_done
from headrace._batches import place_streamed, stream
from headrace._call import Call
from headrace._translate import Translation

Writer = Callable[[pl.LazyFrame], object]


def sink_to_file(call: Call, lf: pl.LazyFrame, target: object, write: Writer) -> None:
    """`write` runs Polars' own sink, with the user's arguments, on the frame that it is given."""
    call.check_target(target)
    translation = place_streamed(call, lf)
    if translation is not None:
        call.fall_back("Sink", "Polars writes files")
    if translation is None or not translation.pays or _reads(translation, target):
        write(call.for_polars(lf))
        return
    with closing(stream(call, lf, translation, lazy=False)) as frames:
        # Most failures come before the first rows, and then the target is left untouched.
        first = list(itertools.islice(frames, 1))
        _write_frames(call, itertools.chain(first, frames), translation.schema, write)


def _write_frames(
    call: Call, frames: Iterator[pl.DataFrame], schema: pl.Schema, write: Writer
) -> None:
    source = _Source(frames)
    # On another thread, so that this one stays free to see Ctrl-C.
    writing = run_in_thread(lambda: write(register_io_source(source.read, schema=schema)), call)
    try:
        wait_until_done(writing)
        # Some versions of Polars turn whatever a source raises into a ComputeError.
        if source.failure is not None:
            raise source.failure
        writing.result()
    finally:
        call.cancelled.set()
        wait_until_done(writing)
        source.detach()


class _Source:
    """Feeds Polars, which reads from threads of its own and may do so after its sink failed."""

    def __init__(self, frames: Iterator[pl.DataFrame]) -> None:
        self.failure: Exception | None = None
        self._frames = frames
        self._lock = threading.Lock()

    def read(self, *_: object) -> Iterator[pl.DataFrame]:
        # The sink reads this directly, so there is no projection, predicate or limit to apply.
        while (frame := self._next()) is not None:
            yield frame

    def detach(self) -> None:
        with self._lock:
            self._frames = iter(())

    def _next(self) -> pl.DataFrame | None:
        with self._lock:
            try:
                return next(self._frames, None)
            except Exception as error:
                self.failure = error
                raise


def _reads(translation: Translation, target: object) -> bool:
    """Whether the target is one of the plan's files. Polars has its own guards for that case."""
    if not isinstance(target, str | os.PathLike):
        return False
    target = os.path.expanduser(target)
    return os.path.exists(target) and any(
        os.path.samefile(path, target)
        for node in translation.plan["nodes"]
        for members in node["operation"].values()
        for path in members.get("paths", ())
    )
