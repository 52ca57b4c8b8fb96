import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import headrace as hr
from support.engines import DEVICE


@pytest.fixture(scope="session")
def make_engine():
    """Unless told otherwise, engines have small chunks and no cache, and do not fall back."""

    def make(memory_resource=None, **options):
        options = {"fallback_mode": "raise", "chunk_size": "16KiB", "cache_size": 0} | options
        return hr.Engine(
            DEVICE, memory_resource=memory_resource, options=hr.StreamingOptions(**options)
        )

    return make


@pytest.fixture(scope="session")
def sales_files(tmp_path_factory):
    """Three files of 4,000 rows, each in four row groups."""
    folder = tmp_path_factory.mktemp("sales")
    paths = [folder / f"{part}.parquet" for part in range(3)]
    for part, path in enumerate(paths):
        sale = pl.int_range(part * 4000, (part + 1) * 4000)
        rows = pl.select(sale=sale, customer=sale * 7 % 13, amount=sale * 31 % 1000)
        rows.write_parquet(path, row_group_size=1000, compression="snappy")
    return paths


@pytest.fixture
def sales(sales_files):
    return pl.scan_parquet(sales_files)


@pytest.fixture
def large_sales(sales):
    return sales.filter(pl.col("amount") > 300)


@pytest.fixture
def totals(sales):
    return sales.group_by("customer").agg(pl.col("amount").sum()).sort("customer")


@pytest.fixture(scope="session")
def ticks_file(tmp_path_factory):
    """A tiny file of a million rows. Listed many times, it makes a query that runs for minutes."""
    path = tmp_path_factory.mktemp("ticks") / "ticks.parquet"
    ticks = pl.select(tick=pl.int_range(1_000_000) // 10_000)
    ticks.write_parquet(path, row_group_size=20_000, compression="uncompressed")
    return path


@pytest.fixture(scope="session")
def start_program():
    """Starts a script of the programs folder, whose first argument is the device."""
    processes = []

    def start(name, *arguments, **environment):
        script = Path(__file__).parent / "programs" / name
        processes.append(
            subprocess.Popen(
                [sys.executable, script, str(DEVICE), *map(str, arguments)],
                env=os.environ | environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
