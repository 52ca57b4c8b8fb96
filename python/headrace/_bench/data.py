"""Makes the benchmark's Parquet files.

A table is a folder of parts. It counts as made only while it matches its manifest, which is written
last, so an interrupted or damaged table is made again.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sysconfig
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

import polars as pl

from headrace._bench.database import Database
from headrace._bench.store import read_record
from headrace._files import write_atomically

CODECS = ("snappy", "zstd")
MONEY = ("decimal", "float")

_MANIFEST = "manifest.json"
_PYARROW_ROW_GROUP_ROWS = 122_880
# `sales` is not in PDS-H. It holds two columns of `orders` under other names.
_SALES_COLUMNS = {"o_custkey": "customer_id", "o_totalprice": "amount"}
# Files for each unit of the scale factor, so that each holds one or two hundred megabytes.
_PARTS = {"lineitem": 1.0, "orders": 0.25, "partsupp": 0.25, "customer": 0.05, "part": 0.05}
# The generator gives a file as many of its threads as it can use. With some to spare it writes
# several files at once, and no core waits for a file's last row group.
_GENERATOR_THREADS_PER_CORE = 4
# A writer uses several threads for each part, and holds some hundred megabytes of it.
_MAX_WRITERS = 16


class Tables:
    """The tables in one codec, with one type of money."""

    GENERATOR: ClassVar[tuple[str, ...]] = ("tpchgen-cli",)
    PARTS: ClassVar[dict[str, float]] = _PARTS

    def __init__(self, root: Path, scale_factor: float, codec: str, money: str) -> None:
        self._root = root
        self._scale_factor = scale_factor
        self._codec = codec
        self._money = money
        self.name = codec if money == "decimal" else f"{codec}-{money}"

    def database(self) -> Database:
        return Database(lambda t: pl.scan_parquet(self.files(t), glob=False), self._scale_factor)

    def files(self, table: str) -> list[Path]:
        return sorted(self._folder(table).glob("*.parquet"))

    def is_made(self, table: str) -> bool:
        manifest = read_record(self._folder(table) / _MANIFEST)
        return bool(manifest) and manifest == self._sizes(table)

    def make(self, tables: Iterable[str]) -> None:
        missing = [table for table in dict.fromkeys(tables) if not self.is_made(table)]
        if not missing:
            return
        if self._codec == "zstd":
            self._rewrite("snappy", self._money, {t: t for t in missing}, _write_with_polars)
        elif self._money == "float":
            self._rewrite("snappy", "decimal", {t: t for t in missing}, _write_with_float_money)
        elif "sales" in missing:
            self.make(["orders", *(table for table in missing if table != "sales")])
            self._rewrite("snappy", "decimal", {"sales": "orders"}, _write_sales)
        else:
            by_parts: dict[int, list[str]] = {}
            for table in missing:
                parts = max(1, round(self._scale_factor * self.PARTS.get(table, 0.0)))
                by_parts.setdefault(parts, []).append(table)
            with ThreadPoolExecutor(len(by_parts)) as pool:
                list(pool.map(self._generate, by_parts, by_parts.values()))

    def _folder(self, table: str) -> Path:
        return self._root / self.name / table

    def _sizes(self, table: str) -> dict[str, int]:
        return {path.name: path.stat().st_size for path in self.files(table)}

    @contextmanager
    def _making(self, tables: Collection[str]) -> Iterator[None]:
        for folder in map(self._folder, tables):
            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir(parents=True)
        yield
        for table in tables:
            manifest = json.dumps(self._sizes(table)).encode()
            write_atomically(self._folder(table) / _MANIFEST, manifest)

    def _generate(self, parts: int, tables: list[str]) -> None:
        with self._making(tables):
            folder = self._root / self.name
            generate(self.GENERATOR, "parquet", self._scale_factor, tables, parts, folder)
            for table in tables:
                self._amend(table)

    def _amend(self, table: str) -> None:
        """Changes a table that the generator has just written."""

    def _rewrite(
        self, codec: str, money: str, sources: dict[str, str], write: Callable[[Path, Path], None]
    ) -> None:
        """`sources` names each new table's original, which has the given codec and money."""
        originals = type(self)(self._root, self._scale_factor, codec, money)
        originals.make(sources.values())
        copies = {
            part: self._folder(table) / part.name.replace(source, table)
            for table, source in sources.items()
            for part in originals.files(source)
        }
        largest_first = sorted(copies, key=lambda part: -part.stat().st_size)
        with self._making(sources), ThreadPoolExecutor(min(cores(), _MAX_WRITERS)) as pool:
            list(pool.map(write, largest_first, map(copies.__getitem__, largest_first)))


def generate(
    generator: tuple[str, ...],
    file_format: str,
    scale_factor: float,
    tables: list[str],
    parts: int,
    folder: Path,
) -> None:
    """Writes each table's parts to a folder of its name, in `folder`."""
    name, *subcommand = generator
    program = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
    if program is None:
        raise missing_package(name)
    command = [
        program,
        *subcommand,
        file_format,
        "--quiet",
        f"--scale-factor={scale_factor}",
        f"--tables={','.join(tables)}",
        f"--parts={parts}",
        f"--num-threads={_GENERATOR_THREADS_PER_CORE * cores()}",
        f"--output-dir={folder}",
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise RuntimeError(f"{name} failed to make {', '.join(tables)}: {done.stderr.strip()}")


def missing_package(name: str) -> RuntimeError:
    return RuntimeError(f"the benchmark needs {name}; install Headrace with its bench extra")


def cores() -> int:
    return len(os.sched_getaffinity(0))


def _write_with_polars(source: Path, target: Path) -> None:
    pl.scan_parquet(source, glob=False).sink_parquet(target, engine="streaming")


def _write_with_float_money(source: Path, target: Path) -> None:
    rows = pl.read_parquet(source, glob=False).cast({pl.selectors.decimal(): pl.Float64})
    write_with_pyarrow(rows.to_arrow(), target)


def _write_sales(orders: Path, target: Path) -> None:
    import pyarrow.parquet

    table = pyarrow.parquet.ParquetFile(orders).read(columns=list(_SALES_COLUMNS))
    write_with_pyarrow(table.rename_columns(list(_SALES_COLUMNS.values())), target)


def write_with_pyarrow(table: object, target: Path) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(
        table, target, compression="snappy", row_group_size=_PYARROW_ROW_GROUP_ROWS
    )
