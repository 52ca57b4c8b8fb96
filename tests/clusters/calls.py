"""Checks of every way to call an engine, and of what it leaves to Polars."""

import asyncio
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import headrace as hr
from clusters.cluster import endless, large, sales, sales_file, totals
from headrace._ranks import tuning


def _unsupported(query):
    return query.map_batches(lambda frame: frame.reverse(), predicate_pushdown=False)


def _joined(cluster, batches, query):
    return cluster.whole(pl.concat([query.collect_schema().to_frame(), *batches]))


def fallback(cluster):
    partly, wholly = _unsupported(totals(sales_file())), _unsupported(sales().lazy())
    with pytest.raises(hr.UnsupportedError):
        cluster.collect(partly)
    cluster.configure(fallback_mode="silent")
    cluster.assert_matches(partly)
    assert cluster.report.fallbacks and cluster.report.operators
    cluster.assert_matches(wholly)
    assert cluster.report.fallbacks and not cluster.report.operators
    batches = partly.collect_batches(engine=cluster.engine)
    assert_frame_equal(_joined(cluster, batches, partly), partly.collect())
    queries = [partly, wholly, large(sales())]
    for part, query in zip(pl.collect_all(queries, engine=cluster.engine), queries, strict=True):
        assert_frame_equal(cluster.whole(part), query.collect())
    with pytest.raises(pl.exceptions.InvalidOperationError):
        cluster.collect(wholly.select(pl.col("sale").cast(pl.Int8)))


def fallback_that_one_rank_finds(cluster):
    sales_file("first.parquet")
    sales(10).write_parquet("last.parquet", compression="brotli")
    cluster.configure(fallback_mode="silent")
    files = pl.scan_parquet(["first.parquet", "last.parquet"])
    cluster.assert_matches(totals(files))
    assert cluster.report.fallbacks


def error_on_one_rank(cluster):
    rows = pl.concat([sales(100)] * 29 + [sales(200)[100:]])
    failing = rows.lazy().with_columns(pl.col("sale").cast(pl.Int8)).sort("sale")
    with pytest.raises(
        pl.exceptions.InvalidOperationError, match=f"^rank {cluster.ranks - 1}: .*conversion"
    ):
        cluster.collect(failing)
    cluster.assert_matches(totals(rows))


def batches(cluster):
    cluster.configure(chunk_size=8192)
    query = large(sales_file())
    expected = query.collect()
    for lazy in (False, True):
        stream = query.collect_batches(engine=cluster.engine, lazy=lazy)
        assert_frame_equal(_joined(cluster, stream, query), expected)

    seen = []
    query.sink_batches(
        lambda batch: seen.append(batch) or True, chunk_size=5, engine=cluster.engine
    )
    assert [batch.height for batch in seen] == [5]
    query.collect_batches(engine=cluster.engine)  # Dropped unread.

    with patch.object(tuning, "BACKLOG_BYTES", 1), patch.object(tuning, "REPLY_BYTES", 1):
        paused = query.collect_batches(engine=cluster.engine)
        first = next(paused)
        cluster.assert_matches(totals(sales()))
        assert_frame_equal(_joined(cluster, [first, *paused], query), expected)


def sinks(cluster):
    cluster.configure(fallback_mode="silent")
    for query in (large(sales()), sales().lazy(), _unsupported(large(sales()))):
        query.sink_parquet("out.parquet", engine=cluster.engine)
        assert_frame_equal(cluster.whole(pl.read_parquet("out.parquet")), query.collect())
    large(sales()).sink_parquet(
        pl.PartitionBy("parts", max_rows_per_file=999), engine=cluster.engine
    )
    assert not cluster.engine.last_report.fallbacks
    assert_frame_equal(cluster.whole(pl.read_parquet("parts")), large(sales()).collect())


def concurrency(cluster):
    queries = [totals(sales(rows)) for rows in range(1000, 5000, 1000)]

    async def collect_all():
        return await asyncio.gather(*(q.collect_async(engine=cluster.engine) for q in queries))

    parts = asyncio.run(collect_all())
    if not cluster.is_spmd:
        with ThreadPoolExecutor(4) as pool:
            parts += pool.map(cluster.collect, queries)
    for part, query in zip(parts, queries * 2, strict=False):
        assert_frame_equal(cluster.whole(part), query.collect())


def cancellation(cluster):
    """Under SPMD only rank 0 asks for it."""
    query = endless()
    start = time.monotonic()
    running = query.collect(engine=cluster.engine, background=True)
    if cluster.rank == 0:
        time.sleep(0.5)
        running.cancel()
    with pytest.raises(pl.exceptions.ComputeError):
        running.fetch_blocking()

    if cluster.rank == 0:
        threading.Timer(1.0, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt if cluster.rank == 0 else pl.exceptions.ComputeError):
        query.collect(engine=cluster.engine)
    assert time.monotonic() - start < 30
    cluster.assert_matches(totals(sales()))


def closed(cluster):
    cluster.engine.close()
    cluster.engine.close()
    with pytest.raises(RuntimeError, match="closed"):
        cluster.collect(totals(sales()))
