"""Checks of ranks that run scripts of their own, and so can disagree."""

import os
import signal
import time

import polars as pl
import pytest
from polars.exceptions import ComputeError, SchemaError
from polars.testing import assert_frame_equal

from clusters.cluster import endless, large, sales, sales_file, totals


def parts(cluster):
    part = large(sales()).collect(engine=cluster.engine)
    assert 0 < part.height < 0.7 * large(sales()).collect().height
    assert_frame_equal(cluster.engine.gather(part), large(sales()).collect())
    assert cluster.report.operators, "gathering keeps the query's report"


def harmless_differences(cluster):
    """Each process numbers categories as it meets them, and draws its own random numbers."""
    words = ["north", "south"]
    met_first = pl.Series(words[cluster.rank % 2 :], dtype=pl.Categorical)
    nested = pl.LazyFrame({"words": [words] * 9}, schema={"words": pl.List(met_first.dtype)})
    cluster.assert_matches(nested.with_row_index())
    shuffled = cluster.collect(sales(100).lazy().select(pl.col("sale").shuffle()))["sale"]
    assert shuffled.to_list() != sorted(shuffled) == list(range(100))


def disagreements(cluster):
    engine, is_odd = cluster.engine, cluster.rank == 1
    with pytest.raises(ComputeError, match="rank 1 runs another query"):
        cluster.collect(sales().lazy().filter(pl.col("amount") > 300 + is_odd))
    with pytest.raises(ComputeError, match="rank 1 has other rows"):
        cluster.collect(totals(sales().reverse() if is_odd else sales()))
    with pytest.raises(ComputeError, match="same file at sales.parquet"):
        cluster.collect(totals(sales_file(rows=12_000 + is_odd)))
    if not is_odd:
        sales_file("local.parquet")
    with pytest.raises(FileNotFoundError):
        totals(pl.scan_parquet("local.parquet")).collect(engine=engine)
    with pytest.raises(ComputeError, match="rank 1 gathers .* while rank 0 starts a query"):
        engine.gather(sales()) if is_odd else totals(sales()).collect(engine=engine)
    with pytest.raises(SchemaError, match="rank 1 gathers"):
        engine.gather(sales().drop("sale") if is_odd else sales())
    with pytest.raises(ValueError, match="engine.rank"):
        large(sales()).sink_csv(os.devnull, engine=engine)
    cluster.assert_matches(totals(sales()))


def rank_leaves(cluster):
    if cluster.rank == 1:
        cluster.engine.close()
        return
    with pytest.raises(ConnectionError, match="rank"):
        cluster.collect(totals(sales()))


def rank_is_killed(cluster):
    query = endless()
    running = query.collect(engine=cluster.engine, background=True)
    time.sleep(1)
    if cluster.rank == 1:
        print(f"killed at {time.monotonic()}")
        os.kill(os.getpid(), signal.SIGKILL)
    print("result:", running.fetch_blocking())
