"""A Python function that gives a scan's rows, and the arguments that Polars would call it with."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Protocol

import polars as pl

from headrace._errors import UnsupportedError

Batches = Generator[pl.DataFrame, None, None]

# Only a hint. Each batch becomes a chunk, and a GPU wants larger ones than Polars asks for.
BATCH_ROWS = 500_000


class Source(Protocol):
    def batches(self) -> Batches:
        """Each has rows, and the plan's columns among its own."""

    def check_repeatable(self, why: str) -> None:
        """Raises unless it can be read again from its start."""


@dataclass(repr=False)  # The function may hold credentials.
class PythonSource:
    function: Callable[..., tuple[Iterator[Any], bool]]
    schema: pl.Schema
    columns: list[str] | None
    most_rows: int | None
    predicate: pl.Expr | None
    passed_predicate: object  # The same, in the form that the function takes.
    _first: list[pl.DataFrame] = field(default_factory=list)  # Of any earlier reading.
    _reading: threading.Lock = field(default_factory=threading.Lock)

    def batches(self) -> Batches:
        with self._reading, closing(self._read("the query had to start again")) as frames:
            for frame, is_filtered in frames:
                frame = self._checked(frame)
                if self.predicate is not None and not is_filtered:
                    frame = frame.filter(self.predicate)
                if frame.height > 0:
                    yield frame

    def check_repeatable(self, why: str) -> None:
        with self._reading:
            if self._first:
                with closing(self._read(why)) as frames:
                    next(frames, None)

    def _read(self, why: str) -> Generator[tuple[Any, bool], None, None]:
        """An iterator that is half used up would give the rest of its rows as if they were all."""
        frames, is_filtered = self.function(
            self.columns, self.passed_predicate, self.most_rows, BATCH_ROWS
        )
        frame = next(frames, _END)
        if self._first and not _is_same(frame, self._first[0]):
            raise UnsupportedError(
                f"{why}; and a Python source cannot be read twice, for it now starts with other"
                " rows. Run this query in Polars"
            )
        if isinstance(frame, pl.DataFrame):
            self._first[:] = [frame.clone()]
        while frame is not _END:
            yield frame, is_filtered
            frame = next(frames, _END)

    def _checked(self, frame: object) -> pl.DataFrame:
        if not isinstance(frame, pl.DataFrame):
            raise UnsupportedError(f"a Python source gave a {type(frame).__name__}")
        found = frame.schema
        has_others = self.columns is None and len(found) != len(self.schema)
        if has_others or any(found.get(name) != dtype for name, dtype in self.schema.items()):
            raise UnsupportedError("a Python source gave other columns or types than its schema's")
        return frame


_END = object()


def _is_same(frame: object, earlier: pl.DataFrame) -> bool:
    return isinstance(frame, pl.DataFrame) and frame.equals(earlier)
