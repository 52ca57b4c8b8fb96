"""A buffer on the device, and how work on it is timed and checked."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from headrace.codecs._session import Session

# Calls are queued back to back for about this long, so that the wait at the end does not count.
_QUEUED_SECONDS = 0.01


@dataclass(frozen=True)
class Figures:
    """Speeds are in uncompressed bytes a second."""

    ratio: float
    compress: float | None
    decompress: float
    scratch: int  # For decompression.


@dataclass(frozen=True)
class Chunks:
    """The addresses of the device arrays that describe chunks."""

    pointers: int
    sizes: int


class Bench:
    def __init__(self, session: Session, unit: bytes, size: int, runs: int) -> None:
        """The buffer is `unit`, repeated and cut to `size`."""
        self.session = session
        self.unit = unit
        self.size = size
        self._runs = runs
        self.original = self.repeated(unit, size)
        self.output = session.allocate(size)

    def repeated(self, unit: bytes, size: int) -> int:
        start = self.session.allocate(size)
        self.session.queue.upload(start, [memoryview(unit)[:size]], [0])
        for offset in range(len(unit), size, len(unit)):
            self.session.queue.copy(start + offset, start, min(len(unit), size - offset))
        return start

    def chunk_sizes(self, chunk_size: int) -> list[int]:
        return [min(chunk_size, self.size - offset) for offset in range(0, self.size, chunk_size)]

    def chunks(self, start: int, stride: int, sizes: list[int]) -> Chunks:
        pointers = range(start, start + stride * len(sizes), stride)
        return Chunks(self.session.put_numbers(pointers), self.session.put_numbers(sizes))

    def speed(self, queue_work: Callable[[], object]) -> float:
        """The best of the runs, after one that warms up."""
        first = self._seconds(queue_work, 1)
        calls = 1 + int(_QUEUED_SECONDS / first)
        return self.size / min(self._seconds(queue_work, calls) for _ in range(self._runs))

    def checked_speed(self, name: str, decompress: Callable[[], object]) -> float:
        self.session.queue.clear(self.output, self.size)
        speed = self.speed(decompress)
        differs = self.session.put_numbers([0])
        self.session.queue.compare(self.original, self.output, self.size, differs)
        if self.session.get_numbers(differs, 1, "I") != [0]:
            raise RuntimeError(f"{name} did not give the original data back")
        return speed

    def _seconds(self, queue_work: Callable[[], object], calls: int) -> float:
        self.session.queue.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            queue_work()
        self.session.queue.synchronize()
        return (time.perf_counter() - start) / calls


@contextmanager
def temporary_memory(session: Session) -> Iterator[None]:
    before = set(session.addresses)
    yield
    for address in set(session.addresses) - before:
        session.free(address)
