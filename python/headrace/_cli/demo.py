"""`headrace demo`: makes some Parquet files, queries them, and checks the result."""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path
from typing import Literal

import polars as pl

from headrace import Engine, StreamingOptions
from headrace._bench.check import find_difference
from headrace._cli.arguments import AddParser, add_device, gpu_or_host, positive_integer
from headrace._devices import HOST_ARCHITECTURE, compiler_of

_FILES = 4
_GPU_ROWS = 20_000_000
_HOST_ROWS = 100_000


def add_command(add_parser: AddParser) -> None:
    parser = add_parser("demo", help="run a query on made-up data and check it against Polars")
    add_device(parser)
    parser.add_argument(
        "--rows",
        type=positive_integer,
        help=f"default: {_GPU_ROWS} on a GPU, {_HOST_ROWS} on the host device",
    )
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    device = gpu_or_host(arguments.device)
    rows = arguments.rows or (_HOST_ROWS if device == "host" else _GPU_ROWS)
    engine = Engine(device, options=StreamingOptions(fallback_mode="raise"))
    if device == "host":
        compiler_of(HOST_ARCHITECTURE)  # Says so at once if there is none.
        print("The host device runs the GPU's kernels on the CPU. Its times are no GPU figures.\n")

    with tempfile.TemporaryDirectory(prefix="headrace-demo-") as folder:
        paths = _write_sales(Path(folder), rows)
        print(f"The five best customers in {rows:,} sales, from {len(paths)} Parquet files:")
        expected, polars_seconds = _time(paths, "streaming")
        first, first_seconds = _time(paths, engine)
        again, again_seconds = _time(paths, engine)

    print(again, engine.last_report, sep="\n\n", end="\n\n")
    print(f"Headrace, first run   {first_seconds:.3f} s")
    print(f"Headrace, second run  {again_seconds:.3f} s")
    print(f"Polars                {polars_seconds:.3f} s")
    difference = find_difference(first, expected) or find_difference(again, expected)
    if difference:
        print(f"The result differs from Polars': {difference}")
        return 1
    print("The result matches Polars'.")
    return 0


def _write_sales(folder: Path, rows: int) -> list[Path]:
    paths = [folder / f"sales-{part}.parquet" for part in range(_FILES)]
    for part, path in enumerate(paths):
        sale = pl.int_range(rows * part // _FILES, rows * (part + 1) // _FILES)
        pl.select(
            customer_id=(sale.hash(1) % max(1, rows // 100)).cast(pl.Int64),
            amount=(sale.hash(2) % 10_000).cast(pl.Int64),
        ).write_parquet(path)
    return paths


def _time(paths: list[Path], engine: Engine | Literal["streaming"]) -> tuple[pl.DataFrame, float]:
    query = (
        pl.scan_parquet(paths, glob=False)
        .group_by("customer_id")
        .agg(pl.col("amount").sum())
        .sort("amount", "customer_id", descending=[True, False])
        .head(5)
    )
    start = time.perf_counter()
    result = query.collect(engine=engine)
    return result, time.perf_counter() - start
