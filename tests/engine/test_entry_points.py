"""collect_all's shared work, and queries that come from SQL."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from support.differential import assert_matches
from support.engines import CONFIGURATIONS, POLARS_2, make_engine

ROWS = 3000
SALES = pl.select(n=pl.int_range(ROWS)).with_columns(
    key=pl.col("n") % 7, word=pl.format("a rather long word {}", pl.col("n") % 5)
)


@pytest.fixture
def sales(tmp_path):
    SALES.write_parquet(tmp_path / "sales.parquet")
    return pl.scan_parquet(tmp_path / "sales.parquet")


def rows_scanned(engine):
    return sum(o.rows_out for o in engine.last_report.operators if "parquet" in o.name.lower())


@pytest.mark.parametrize("configuration", ["default", "spilling"])
def test_collect_all_runs_shared_work_once(sales, configuration):
    shared = sales.with_columns(twice=pl.col("n") * 2)
    queries = [
        shared.group_by("word").agg(pl.col("twice").sum()).sort("word"),
        SALES.lazy().select(pl.col("n").max()),
        shared.select("twice", "word", tag="key"),
        shared.filter(pl.col("twice") < pl.col("n")),
        shared.select(pl.col("twice").mean()),
    ]
    engine = make_engine(**CONFIGURATIONS[configuration])
    results = pl.collect_all(queries, engine=engine)
    for result, query in zip(results, queries, strict=True):
        assert_frame_equal(result, query.collect())
    assert rows_scanned(engine) == ROWS


def test_collect_all_keeps_queries_apart_when_told_to(sales, engine):
    queries = [sales.select(pl.col("n").sum()), sales.select(pl.col("n").min())]
    flags = pl.QueryOptFlags(comm_subplan_elim=False)
    results = pl.collect_all(queries, engine=engine, optimizations=flags)
    assert [result.item() for result in results] == [ROWS * (ROWS - 1) // 2, 0]
    assert rows_scanned(engine) == 2 * ROWS


def test_an_error_in_one_of_the_sharers_is_raised(sales, engine):
    shared = sales.with_columns(twice=pl.col("n") * 2)
    with pytest.raises(pl.exceptions.InvalidOperationError):
        pl.collect_all([shared, shared.cast({"twice": pl.Int8})], engine=engine)


@pytest.mark.skipif(not POLARS_2, reason="Polars 1 plans SQL differently")
def test_sql(sales):
    keys = pl.LazyFrame({"key": [1, 2, 3], "weight": [0.5, 2.0, None]})
    query = pl.SQLContext(sales=sales, keys=keys).execute(
        """
        with totals as (
            select key, sum(n / 4) as total, count(*) as rows from sales
            where word like '%word 1' or n % 3 = 0 group by key having count(*) > 10
        )
        select key, rows, case when total > 0 then total * coalesce(weight, 1) end as weighted
        from totals join keys using (key)
        where key in (select key from sales where n between 2 and 5)
        order by weighted desc limit 5
        """
    )
    assert assert_matches(query, configurations=["default"]).height == 2
