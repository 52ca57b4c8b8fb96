"""The benchmark's steps. Each saves what it finds, so they can run apart and resume."""

from __future__ import annotations

import fcntl
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from polars.exceptions import PolarsError

from headrace import Engine, StreamingOptions, UnsupportedError
from headrace._bench.data import Tables
from headrace._bench.database import Database
from headrace._bench.measure import measure_headrace, measure_polars
from headrace._bench.queries import QUERIES
from headrace._bench.store import Record, Store
from headrace._devices import DeviceChoice

STEPS = ("generate", "peers", "headrace")


@dataclass(frozen=True)
class Settings:
    folder: Path
    scale_factor: float
    queries: list[str]
    codecs: list[str]
    steps: list[str]
    runs: int
    peer_runs: int
    resume: bool  # Otherwise Headrace is timed afresh, since it is what changes between runs.
    device: DeviceChoice
    options: StreamingOptions


def run(settings: Settings) -> Record:
    from tqdm import tqdm

    folder = settings.folder.absolute() / f"sf{settings.scale_factor:g}"
    with _exclusive(folder):
        benchmark = _Benchmark(settings, folder)
        # With disable=None there is no bar unless stderr is a terminal.
        with tqdm(benchmark.tasks(), disable=None, leave=False, unit="task") as progress:
            for title, task in progress:
                progress.set_description(title)
                task()
        return benchmark.summary()


@contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RuntimeError(f"another benchmark is using {folder}") from None
        yield


class _Benchmark:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings = settings
        self._tables = Tables(folder, settings.scale_factor)
        self._store = Store(folder / "results")
        self._engine = Engine(settings.device, options=settings.options)
        self._cases = [(codec, query) for codec in settings.codecs for query in settings.queries]

    def tasks(self) -> list[tuple[str, Callable[[], None]]]:
        tables = {(c, table): None for c, query in self._cases for table in QUERIES[query].tables}
        work: dict[str, tuple[Callable[[str, str], None], list[tuple[str, str]]]] = {
            "generate": (self._tables.make, list(tables)),
            "peers": (self._time_polars, self._cases),
            "headrace": (self._time_headrace, self._cases),
        }
        return [
            (f"{step} {name} ({codec})", functools.partial(function, codec, name))
            for step, (function, items) in work.items()
            if step in self._settings.steps
            for codec, name in items
        ]

    def summary(self) -> Record:
        results = []
        for codec, query in self._cases:
            result: Record = {"query": query, "codec": codec}
            if polars := self._saved_polars(codec, query):
                result["polars"] = polars
            if "headrace" in self._settings.steps:
                result["headrace"] = self._saved_headrace(codec, query)
            results.append(result)
        return {
            "scale_factor": self._settings.scale_factor,
            "polars_version": pl.__version__,
            "polars_threads": pl.thread_pool_size(),
            "chunk_size": self._settings.options.chunk_size,
            "results": results,
        }

    def _time_polars(self, codec: str, query: str) -> None:
        make_query = self._query_maker(codec, query)
        if self._saved_polars(codec, query):
            return
        answer, figures = measure_polars(make_query, self._settings.peer_runs)
        self._store.save_answer(f"{codec}-{query}", answer)
        self._store.save(f"{codec}-{query}-polars", {}, figures)

    def _time_headrace(self, codec: str, query: str) -> None:
        make_query = self._query_maker(codec, query)
        if not self._saved_polars(codec, query):
            raise RuntimeError(f"query {query} ({codec}) has no answer yet; run the peers step")
        saved = self._saved_headrace(codec, query)
        if self._settings.resume and saved and "error" not in saved:
            return
        answer = self._store.load_answer(f"{codec}-{query}")
        try:
            figures = measure_headrace(
                make_query, self._engine, self._settings.runs, answer, QUERIES[query].keys
            )
        except (MemoryError, PolarsError, RuntimeError, UnsupportedError) as error:
            figures = {"error": str(error)}  # The other queries still get their turn.
        self._store.save(f"{codec}-{query}-headrace", self._conditions(), figures)

    def _saved_polars(self, codec: str, query: str) -> Record | None:
        name = f"{codec}-{query}"
        return self._store.load(f"{name}-polars", {}) if self._store.has_answer(name) else None

    def _saved_headrace(self, codec: str, query: str) -> Record | None:
        return self._store.load(f"{codec}-{query}-headrace", self._conditions())

    def _conditions(self) -> Record:
        return {"device": self._settings.device, "chunk_size": self._settings.options.chunk_size}

    def _query_maker(self, codec: str, query: str) -> Callable[[], pl.LazyFrame]:
        for table in QUERIES[query].tables:
            if not self._tables.is_made(codec, table):
                raise RuntimeError(
                    f"{table} ({codec}) is missing or damaged; run the generate step"
                )

        def scan(table: str) -> pl.LazyFrame:
            return pl.scan_parquet(self._tables.files(codec, table), glob=False)

        return lambda: QUERIES[query].build(Database(scan, self._settings.scale_factor))
