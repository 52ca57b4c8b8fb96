"""A timeline of an engine's queries, in the Trace Event format that Perfetto opens.

Each operator is shown as a process, with a row for each kind of work, or several where it overlaps.
"""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from headrace._stages import Stage

MOST_SPANS = 200_000

_MOST_ROWS = 1000  # Perfetto wants each row's number to be unique among all processes.


@dataclass
class _Owner:
    details: list[str]
    spans: list[tuple[int, int, str]] = field(default_factory=list)  # Start, end and name.


class Trace:
    """Keeps the first `MOST_SPANS` spans, and counts the others. Threads may share one."""

    def __init__(self) -> None:
        self.room = MOST_SPANS
        self._origin = time.monotonic_ns()
        self._lock = threading.Lock()
        self._owners: dict[str, _Owner] = {"planning": _Owner([])}
        self._queries = 0
        self._dropped = 0

    @contextmanager
    def planning(self, name: str) -> Iterator[None]:
        start = time.monotonic_ns()
        try:
            yield
        finally:
            with self._lock:
                self._add("planning", (start, time.monotonic_ns(), name))

    def add_query(
        self,
        stages: Sequence[Stage],
        spans: Sequence[tuple[str, int, int, int]],
        dropped: int,
        rank: int | None = None,
    ) -> None:
        """A span is a name, its stage's position (-1 for the query itself), a start and an end."""
        owners = [*stages, Stage("result and spills", [], [])]
        with self._lock:
            self._queries += not rank
            self._dropped += dropped
            query = f"query {self._queries}" + ("" if rank is None else f", rank {rank}")
            titles = [f"{query}: {owner.title}" for owner in owners]
            if self.room > 0:
                self._owners |= {t: _Owner(o.details) for t, o in zip(titles, owners, strict=True)}
            for name, owner, start, end in spans:
                self._add(titles[owner], (start, end, name))

    def to_json(self) -> bytes:
        with self._lock:
            events = [
                event
                for process, (title, owner) in enumerate(self._owners.items(), start=1)
                for event in self._events(process, title, owner)
            ]
            trace = {"traceEvents": events, "otherData": {"dropped_spans": self._dropped}}
        return json.dumps(trace, separators=(",", ":")).encode()

    def _add(self, title: str, span: tuple[int, int, str]) -> None:
        if self.room == 0:
            self._dropped += 1
            return
        self.room -= 1
        self._owners[title].spans.append(span)

    def _events(self, process: int, title: str, owner: _Owner) -> Iterator[dict[str, Any]]:
        yield {"ph": "M", "name": "process_name", "pid": process, "args": {"name": title}}
        # Spans in one row must nest, so each takes the first row of its name that is free.
        ends: dict[str, list[int]] = {}
        threads: dict[tuple[str, int], int] = {}
        for start, end, name in sorted(owner.spans):
            rows = ends.setdefault(name, [])
            row = next((row for row, last in enumerate(rows) if last <= start), len(rows))
            rows[row : row + 1] = [end]
            is_new = (name, row) not in threads
            thread = threads.setdefault((name, row), process * _MOST_ROWS + len(threads))
            place = {"pid": process, "tid": thread}
            if is_new:
                yield {"ph": "M", "name": "thread_name", **place, "args": {"name": name}}
            times = {"ts": (start - self._origin) / 1000, "dur": (end - start) / 1000}
            details = {"args": {"plan": owner.details}} if name == "operator" else {}
            yield {"ph": "X", "name": name, **place, **times, **details}
