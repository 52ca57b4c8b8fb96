"""Makes the benchmark's Parquet files.

A table is a folder of parts. It counts as made only while it matches its manifest, which is written
last, so an interrupted or damaged table is made again.
"""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import subprocess
import sysconfig
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from headrace._bench.store import read_record, write_atomically

CODECS = ("snappy", "zstd")

_MANIFEST = "manifest.json"
_PYARROW_ROW_GROUP_ROWS = 122_880
# `sales` is not in PDS-H. It holds two columns of `orders` under other names.
_SALES_COLUMNS = {"o_custkey": "customer_id", "o_totalprice": "amount"}
# Polars uses several threads for each part, and holds some hundred megabytes of it.
_MAX_POLARS_WRITERS = 8


class Tables:
    def __init__(self, folder: Path, scale_factor: float) -> None:
        self._folder = folder
        self._scale_factor = scale_factor

    def files(self, codec: str, table: str) -> list[Path]:
        return sorted((self._folder / codec / table).glob("*.parquet"))

    def is_made(self, codec: str, table: str) -> bool:
        manifest = read_record(self._folder / codec / table / _MANIFEST)
        return bool(manifest) and manifest == self._sizes(codec, table)

    def make(self, codec: str, table: str) -> None:
        if self.is_made(codec, table):
            return
        target = self._folder / codec / table
        if target.exists():
            shutil.rmtree(target)
        target.mkdir(parents=True)
        cores = len(os.sched_getaffinity(0))
        if codec == "zstd":
            self._rewrite(table, target, _write_with_polars, min(cores, _MAX_POLARS_WRITERS))
        elif table == "sales":
            if importlib.util.find_spec("pyarrow") is None:
                raise _missing("pyarrow")
            self._rewrite("orders", target, _write_sales_with_pyarrow, cores)
        else:
            self._generate(table, target)
        write_atomically(target / _MANIFEST, json.dumps(self._sizes(codec, table)).encode())

    def _sizes(self, codec: str, table: str) -> dict[str, int]:
        return {path.name: path.stat().st_size for path in self.files(codec, table)}

    def _generate(self, table: str, target: Path) -> None:
        program = shutil.which("tpchgen-cli", path=sysconfig.get_path("scripts"))
        program = program or shutil.which("tpchgen-cli")
        if program is None:
            raise _missing("tpchgen-cli")
        command = [
            program,
            "parquet",
            "--quiet",
            f"--scale-factor={self._scale_factor}",
            f"--tables={table}",
            f"--parts={max(1, round(self._scale_factor))}",
            f"--output-dir={target.parent}",
        ]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            raise RuntimeError(f"tpchgen-cli failed to make {table}: {done.stderr.strip()}")

    def _rewrite(
        self, source: str, target: Path, write: Callable[[Path, Path], None], writers: int
    ) -> None:
        self.make("snappy", source)
        parts = self.files("snappy", source)
        copies = [target / part.name.replace(source, target.name) for part in parts]
        with ThreadPoolExecutor(writers) as pool:
            list(pool.map(write, parts, copies))


def _write_with_polars(source: Path, target: Path) -> None:
    pl.scan_parquet(source, glob=False).sink_parquet(target, engine="streaming")


def _write_sales_with_pyarrow(orders: Path, target: Path) -> None:
    import pyarrow.parquet

    table = pyarrow.parquet.ParquetFile(orders).read(columns=list(_SALES_COLUMNS))
    pyarrow.parquet.write_table(
        table.rename_columns(list(_SALES_COLUMNS.values())),
        target,
        compression="snappy",
        row_group_size=_PYARROW_ROW_GROUP_ROWS,
    )


def _missing(package: str) -> RuntimeError:
    return RuntimeError(f"the benchmark needs {package}; install Headrace with its bench extra")
