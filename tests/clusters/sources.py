"""Checks of rows that come from Python, and over the network."""

import polars as pl
import pytest
from polars.io.plugins import register_io_source

from clusters.cluster import large, sales, totals
from support.web import WebServer


def python_source(cluster):
    def read(columns, predicate, most_rows, _):
        calls.append(columns)
        for batch in sales()[:most_rows].iter_slices(5000):
            batch = batch if predicate is None else batch.filter(predicate)
            yield batch.select(columns or pl.all())
        if fails:
            raise ZeroDivisionError("mine")

    calls, fails = [], False
    rows = register_io_source(read, schema=sales().schema)
    assert cluster.collect(totals(rows)).equals(totals(sales()).collect())
    assert len(calls) == (cluster.rank == 0)
    cluster.assert_matches(large(rows))
    fails = True
    with pytest.raises(ZeroDivisionError if cluster.rank == 0 else Exception, match="mine"):
        cluster.collect(totals(rows))


def remote_objects(cluster):
    with WebServer() as web:
        url = web.put("sales", sales(), row_group_size=1000)
        if cluster.is_spmd:
            url = cluster.whole(pl.DataFrame({"url": [url]})).item(0, 0)
        cluster.assert_matches(totals(pl.scan_parquet(url)))
        assert min(cluster.report.rows_by_rank or [1]) > 0
        cluster.collect(large(sales()))  # No rank's server ends before all have read.
