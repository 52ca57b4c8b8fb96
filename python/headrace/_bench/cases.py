"""A benchmark's settings, and its cases: a query on one set of files, and what is saved of it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from headrace import StreamingOptions
from headrace._bench.check import find_fault
from headrace._bench.data import Tables
from headrace._bench.pdsds.data import PdsdsTables
from headrace._bench.pdsds.query import PdsdsQuery
from headrace._bench.queries import QUERIES, Query
from headrace._bench.sql_queries import SQL
from headrace._bench.store import Record, Store
from headrace._devices import DeviceChoice

PEERS = {"polars": "Polars", "duckdb": "DuckDB"}
LIMITED = "limited"  # Headrace under a device memory limit.
WARM = "warm"  # Headrace with its columns in the device cache.


@dataclass(frozen=True)
class Settings:
    folder: Path
    scale_factor: float
    money: str
    queries: list[str]
    codecs: list[str]
    steps: list[str]
    peers: list[str]
    runs: int
    peer_runs: int
    timeout: int | None
    resume: bool  # Otherwise Headrace is timed afresh, since it is what changes between runs.
    device: DeviceChoice
    options: StreamingOptions
    device_memory_limit: str | None = None
    warm: bool = False
    suite: str = "PDS-H"  # Or "PDS-DS".
    wheel: Path | None = None  # Where the PDS-DS queries are.

    @property
    def root(self) -> Path:
        prefix = "" if self.suite == "PDS-H" else "pdsds-"
        return self.folder.absolute() / f"{prefix}sf{self.scale_factor:g}"

    def tables(self, codec: str) -> Tables:
        tables = Tables if self.suite == "PDS-H" else PdsdsTables
        return tables(self.root, self.scale_factor, codec, self.money)

    def query(self, name: str) -> Query | PdsdsQuery:
        return QUERIES[name] if self.suite == "PDS-H" else PdsdsQuery(name, self.wheel)

    def cases(self) -> list[Case]:
        return [Case(self, codec, query) for codec in self.codecs for query in self.queries]


class Case:
    """An `engine` is a peer, "headrace", "limited" or "warm". A failure's figures hold "error"."""

    def __init__(self, settings: Settings, codec: str, name: str) -> None:
        self.codec = codec
        self.name = name
        self.query = settings.query(name)
        self.tables = settings.tables(codec)
        self._store = Store(settings.root / "results")
        self._ours = {"device": settings.device, "chunk_size": settings.options.chunk_size}
        self._limit = settings.device_memory_limit

    def build(self) -> pl.LazyFrame:
        return self.query.build(self.tables.database())

    def sql(self) -> str:
        if isinstance(self.query, PdsdsQuery):
            return self.query.sql(self.tables.database())
        return SQL[self.name]

    def find_fault(self, result: pl.DataFrame, answer: pl.DataFrame) -> str | None:
        if isinstance(self.query, PdsdsQuery):
            return self.query.find_fault(self.tables.database(), result, answer)
        return find_fault(self.query, self.tables.database(), result, answer)

    def save(self, engine: str, figures: Record, result: pl.DataFrame | None = None) -> None:
        if result is not None:
            self._store.save_result(self._file(engine), result)
        self._store.save(self._file(engine), self._conditions(engine), figures)

    def forget(self, engine: str) -> None:
        self._store.forget(self._file(engine))

    def figures(self, engine: str) -> Record:
        """Empty if nothing is saved."""
        figures = self._store.load(self._file(engine), self._conditions(engine)) or {}
        return figures if "error" in figures or self._store.has_result(self._file(engine)) else {}

    def result(self, engine: str) -> pl.DataFrame | None:
        figures = self.figures(engine)
        if not figures or "error" in figures:
            return None
        return self._store.load_result(self._file(engine))

    def _file(self, engine: str) -> str:
        return f"{self.tables.name}-{self.name}-{engine}"

    def _conditions(self, engine: str) -> Record:
        if engine == LIMITED:
            return self._ours | {"device_memory_limit": self._limit}
        return self._ours if engine in ("headrace", WARM) else {}
