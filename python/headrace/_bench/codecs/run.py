"""Runs every case, each engine in turn on the same bytes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from headrace._bench.codecs import nvcomp, ours, pages
from headrace._bench.codecs.bench import Bench, Figures, temporary_memory
from headrace.codecs._formats import FORMATS
from headrace.codecs._session import Session

BATCH, MANAGER, CHECKED, PEER = "batch", "manager", "checksummed", "nvCOMP"


@dataclass(frozen=True)
class Settings:
    units: Mapping[str, bytes]  # By the name of the data.
    sizes: Sequence[int]
    codecs: Sequence[str]
    chunk_size: int
    runs: int
    with_pages: bool


@dataclass(frozen=True)
class Result:
    size: int
    is_pages: bool
    codec: str
    data: str
    figures: dict[str, Figures]  # By engine.


def run(session: Session, settings: Settings, peer: nvcomp.Nvcomp | None) -> Iterator[Result]:
    for size in settings.sizes:
        for name, unit in settings.units.items():
            with temporary_memory(session):
                bench = Bench(session, unit, size, settings.runs)
                for codec in settings.codecs:
                    yield Result(size, False, codec, name, _chunks(bench, codec, settings, peer))
                    if settings.with_pages and codec in pages.WRITERS:
                        yield Result(size, True, codec, name, _pages(bench, codec, peer))


def _chunks(
    bench: Bench, codec: str, settings: Settings, peer: nvcomp.Nvcomp | None
) -> dict[str, Figures]:
    timers: dict[str, Callable[[Bench, str, int], Figures]] = {
        MANAGER: functools.partial(ours.time_manager, checksums=False),
        CHECKED: functools.partial(ours.time_manager, checksums=True),
    }
    if codec in FORMATS:
        timers[BATCH] = ours.time_batch
    if peer and codec in nvcomp.NAMES:
        timers[PEER] = peer.time_batch
    figures = {}
    for engine, timer in timers.items():
        with temporary_memory(bench.session):
            figures[engine] = timer(bench, codec, settings.chunk_size)
    return figures


def _pages(bench: Bench, codec: str, peer: nvcomp.Nvcomp | None) -> dict[str, Figures]:
    with temporary_memory(bench.session):
        case = (bench, codec, pages.PAGE_BYTES, pages.write_pages(bench, codec))
        figures = {BATCH: ours.time_decompression(*case)}
        if peer and codec in nvcomp.NAMES:
            figures[PEER] = peer.time_decompression(*case)
        return figures
