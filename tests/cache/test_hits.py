"""What is served from the cache, and what is read."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from support.cache import assert_warm, run
from support.engines import make_engine
from support.parquet import write

KEY = pl.col("key")


@pytest.fixture
def engine():
    return make_engine(cached=True)


def bytes_of(query):
    return run(query, make_engine(cache_size=0), ordered=False).bytes_read


def test_a_second_run_reads_nothing(files, engine):
    query = pl.scan_parquet(files)
    first = run(query, engine)
    assert (first.bytes_read, first.bytes_from_cache) == (bytes_of(query), 0)
    assert assert_warm(query, engine).cached_bytes == first.cached_bytes > 0
    assert "served from cache" in str(engine.last_report)


def test_a_size_of_zero_keeps_nothing(files):
    engine = make_engine(cached=True, cache_size=0)
    reports = [run(pl.scan_parquet(files), engine) for _ in range(2)]
    assert reports[0].bytes_read == reports[1].bytes_read > 0
    assert engine._runtime().budget.reserved == reports[1].cached_bytes == 0


def test_only_missing_columns_files_and_row_groups_are_read(files, engine):
    whole = pl.scan_parquet(files)
    parts = [
        whole.select("key", "text").filter(KEY.is_between(1000, 2499)),
        pl.scan_parquet(files[1]).select("key", "flag"),
        whole.select("small"),
        whole,
    ]
    assert sum(run(part, engine).bytes_read for part in parts) == bytes_of(whole)
    assert_warm(whole, engine)


@pytest.mark.parametrize("order", [[2, 0], [1], [0, 0, 1], [2, 1, 0]])
def test_files_come_in_the_order_of_the_scan(files, engine, order):
    query = pl.scan_parquet([files[i] for i in order])
    run(query, engine)
    run(pl.scan_parquet(files), engine)
    assert_warm(query, engine)


def test_slices_and_pruning_work_on_cached_rows(files, engine):
    whole = pl.scan_parquet(files)
    assert run(whole.head(10), engine).cached_bytes == 0
    run(whole, engine)
    for query in [whole.head(10), whole.tail(2100), whole.slice(499, 1502)]:
        assert_warm(query, engine)
    for _ in range(2):
        report = assert_warm(whole.filter((KEY < 10) | (KEY == 4321)), engine)
        assert (report.row_groups_pruned, report.operators[0].rows_out) == (10, 1000)


def test_scattered_row_groups_do_not_cut_scans_into_tiny_chunks(engine, tmp_path):
    rows = pl.select(key=pl.int_range(400), odd=pl.int_range(400) // 10 % 2)
    whole = pl.scan_parquet(write(tmp_path / "a.parquet", rows, row_group_size=10))
    scattered = whole.filter(pl.col("odd") == 1)
    assert run(scattered, engine).row_groups_pruned == 20
    assert assert_warm(scattered, engine).row_groups_pruned == 20
    assert run(whole, engine).bytes_read == bytes_of(whole)
    assert whole.collect(engine=engine).n_chunks() == 1
    assert assert_warm(scattered, engine).row_groups_pruned == 0


def test_rows_that_a_join_filter_rejects_are_cached_too(files, engine, tmp_path):
    wanted = pl.scan_parquet(write(tmp_path / "wanted.parquet", {"key": [5990, 5995]}))
    query = pl.scan_parquet(files).join(wanted, on="key")
    run(query, engine, ordered=False)
    assert_warm(query, engine, ordered=False)
    assert_warm(pl.scan_parquet(files), engine)


def test_threads_that_share_an_engine_read_each_column_once(files, engine, monkeypatch):
    reads = []
    monkeypatch.setattr(
        "headrace._report.Report._add", lambda _, x, outline: reads.append(x["bytes_read"])
    )
    whole = pl.scan_parquet(files)
    queries = [whole, whole.select("key", "text"), whole.select("text", "flag"), whole] * 2
    with ThreadPoolExecutor(len(queries)) as pool:
        list(pool.map(lambda query: run(query, engine), queries))
    monkeypatch.undo()
    assert sum(reads) == bytes_of(whole)


def test_a_query_that_ends_early_leaves_no_claims(files):
    engine = make_engine(cached=True, chunk_size=4096, device_memory_limit="2MiB")
    whole = pl.scan_parquet(files).select("key", "small")
    run(whole.filter(pl.col("small") == 1).head(1), engine)
    with pytest.raises(pl.exceptions.InvalidOperationError):
        whole.select(KEY.cast(pl.Int8)).collect(engine=engine)
    run(whole, engine)
    assert_warm(whole, engine)


def self_join(files):
    scan = pl.scan_parquet(files)
    return scan.select("key", "wide").join(scan.filter(pl.col("small") == 0), on="key")


@pytest.mark.parametrize("options", [{"cache_size": 0}, {}], ids=["no cache", "new files"])
def test_a_column_that_is_scanned_twice_is_read_once(files, options):
    engine = make_engine(**options)
    unshared = pl.QueryOptFlags(comm_subplan_elim=False)
    for _ in range(2):
        report = run(self_join(files), engine, ordered=False, optimizations=unshared)
        assert [x.name for x in report.operators].count("parquet_scan") == 2
        assert report.bytes_read == bytes_of(pl.scan_parquet(files))
        assert engine._runtime().budget.reserved == report.cached_bytes == 0
