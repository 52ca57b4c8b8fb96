"""What the programs share. Their first argument is the device, and their second a Parquet file."""

import sys
import time

import polars as pl

import headrace as hr


def make_engine():
    device = "host" if sys.argv[1] == "host" else int(sys.argv[1])
    return hr.Engine(
        device,
        options=hr.StreamingOptions(chunk_size="256KiB", cache_size=0, fallback_mode="silent"),
    )


def rows(copies):
    return pl.scan_parquet([sys.argv[2]] * copies)


def total(copies):
    return rows(copies).select(pl.col("tick").sum())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def is_busy(engine):
    return engine._runtime().budget.reserved > 0
