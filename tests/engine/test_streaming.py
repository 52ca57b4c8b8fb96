"""Batches and sinks."""

import io
import time

import polars as pl
import pyarrow as pa
import pytest
from polars.exceptions import InvalidOperationError
from polars.testing import assert_frame_equal

import headrace as hr
from headrace._native import NativeQuery


def sunk_batches(query, **keywords):
    batches = []
    query.sink_batches(batches.append, **keywords)
    return batches


def collected_batches(query, **keywords):
    return list(query.collect_batches(**keywords))


both_ways = pytest.mark.parametrize("batches_of", [collected_batches, sunk_batches])


@both_ways
@pytest.mark.parametrize("rows", [None, 7, 2500, 10**6])
def test_batches(make_engine, large_sales, batches_of, rows):
    engine = make_engine()
    batches = batches_of(large_sales, engine=engine, chunk_size=rows)
    assert_frame_equal(pl.concat(batches), large_sales.collect())
    assert engine.last_report.row_groups_read == 12
    if rows is None:
        assert len(batches) > 1
    else:
        assert list(map(len, batches)) == list(map(len, batches_of(large_sales, chunk_size=rows)))


@both_ways
def test_unordered_empty_and_unsupported_batches(make_engine, large_sales, batches_of):
    unordered = batches_of(large_sales, engine=make_engine(), maintain_order=False)
    assert_frame_equal(pl.concat(unordered).sort("sale"), large_sales.collect())
    assert batches_of(large_sales.slice(10**6, 1), engine=make_engine()) == []

    engine = make_engine(fallback_mode="silent")
    partial = large_sales.map_batches(lambda frame: frame)
    assert_frame_equal(pl.concat(batches_of(partial, engine=engine)), large_sales.collect())
    assert engine.last_report.fallbacks[-1].node == "Sink"
    with pytest.raises(ValueError, match="chunk_size"):
        batches_of(large_sales, engine=engine, chunk_size=0)


def test_lazy_batches_start_when_asked_for(make_engine, large_sales, monkeypatch):
    engine = make_engine()
    with monkeypatch.context() as patch:
        patch.delattr(NativeQuery, "__init__")
        batches = large_sales.collect_batches(engine=engine, lazy=True)
    assert_frame_equal(pl.concat(batches), large_sales.collect())


def test_a_slow_reader_holds_the_query_back_and_dropping_it_ends_it(make_engine, ticks_file):
    engine = make_engine()
    batches = pl.scan_parquet([ticks_file] * 100).collect_batches(engine=engine)
    next(batches)
    time.sleep(1)
    del batches
    assert 0 < engine.last_report.operators[0].rows_out < 1_000_000


def test_sink_batches_stops_when_told_and_passes_errors_on(make_engine, large_sales):
    seen = []
    large_sales.sink_batches(lambda batch: seen.append(batch) or True, engine=make_engine())
    assert len(seen) == 1
    with pytest.raises(ZeroDivisionError):
        large_sales.sink_batches(lambda _: 1 / 0, engine=make_engine())


def test_batches_are_an_arrow_stream(make_engine, large_sales, sales):
    engine = make_engine()
    expected = large_sales.collect()
    reader = pa.RecordBatchReader.from_stream(
        large_sales.collect_batches(engine=engine, chunk_size=3000)
    )
    batches = list(reader)
    assert [len(batch) for batch in batches] == [3000, 3000, expected.height - 6000]
    assert_frame_equal(pl.from_arrow(batches), expected)
    # Polars, unlike pyarrow, holds the GIL while it reads.
    assert_frame_equal(pl.DataFrame(large_sales.collect_batches(engine=engine)), expected)

    empty = large_sales.slice(10**6, 1).collect_batches(engine=engine)
    assert_frame_equal(pl.from_arrow(pa.table(empty)), expected.clear())
    failing = sales.select(pl.col("amount").cast(pl.Int8)).collect_batches(engine=engine)
    with pytest.raises(OSError, match="InvalidOperationError"):
        pa.table(failing)


@pytest.mark.parametrize("kind", ["parquet", "ipc", "csv", "ndjson"])
def test_file_sinks(make_engine, large_sales, tmp_path, kind):
    sink, read = getattr(large_sales, f"sink_{kind}"), getattr(pl, f"read_{kind}")
    engine = make_engine()
    sink(tmp_path / "new" / "out", engine=engine, mkdir=True)
    assert_frame_equal(read(tmp_path / "new" / "out"), large_sales.collect())
    assert engine.last_report.row_groups_read == 12


def test_sinks_take_every_kind_of_target(make_engine, large_sales, tmp_path):
    engine = make_engine(fallback_mode="silent")
    large_sales.sink_parquet(pl.PartitionBy(tmp_path, key="customer"), engine=engine, mkdir=True)
    written = pl.read_parquet(tmp_path / "*" / "*.parquet", hive_partitioning=False)
    assert_frame_equal(written.sort("sale"), large_sales.collect())

    for query in (large_sales, large_sales.slice(10**6, 1)):
        text = io.StringIO()
        query.sink_csv(text, separator=";", engine=engine)
        assert text.getvalue() == query.collect().write_csv(separator=";")


def test_a_sink_writes_while_the_query_runs(make_engine, ticks_file, monkeypatch):
    events = []
    take = NativeQuery._take
    monkeypatch.setattr(NativeQuery, "_take", lambda query: events.append("take") or take(query))

    class File(io.BytesIO):
        def write(self, content):
            if self.tell() > 1000:
                events.append("write")
            return super().write(content)

    engine = make_engine(fallback_mode="silent", chunk_size="256KiB")
    pl.scan_parquet([ticks_file] * 2).filter(pl.col("tick") > -1).sink_csv(File(), engine=engine)
    assert "take" in events[events.index("write") :]


def test_a_writers_error_ends_the_sink(make_engine, large_sales):
    class FullDisk(io.BytesIO):
        def write(self, content):
            raise OSError("the disk is full")

    with pytest.raises(OSError, match="the disk is full"):
        large_sales.sink_csv(FullDisk(), engine=make_engine(fallback_mode="silent"))


def test_errors_keep_their_type_in_a_sink(make_engine, sales, tmp_path):
    engine = make_engine(fallback_mode="silent")
    with pytest.raises(InvalidOperationError):
        sales.select(pl.col("amount").cast(pl.Int8)).sink_csv(tmp_path / "early", engine=engine)
    assert not (tmp_path / "early").exists()
    with pytest.raises(InvalidOperationError):
        sales.select((pl.col("sale") * 3).cast(pl.Int16)).sink_csv(tmp_path / "late", engine=engine)


@pytest.fixture
def unsupported_after_one_batch(monkeypatch):
    take = NativeQuery._take

    def take_once(query):
        if vars(query).get("has_taken"):
            raise hr.UnsupportedError("a later page needs Polars")
        query.has_taken = True
        return take(query)

    monkeypatch.setattr(NativeQuery, "_take", take_once)


@pytest.mark.usefixtures("unsupported_after_one_batch")
def test_polars_resumes_after_the_rows_handed_out(make_engine, large_sales):
    engine = make_engine(fallback_mode="silent")
    assert_frame_equal(pl.concat(large_sales.collect_batches(engine=engine)), large_sales.collect())
    assert engine.last_report.fallbacks[0].reason == "a later page needs Polars"

    text = type("CustomWriter", (io.StringIO,), {})()
    large_sales.sink_csv(text, engine=engine)
    assert text.getvalue() == large_sales.collect().write_csv()


@pytest.mark.usefixtures("unsupported_after_one_batch")
def test_polars_does_not_resume_rows_of_uncertain_order(make_engine, sales):
    query = sales.group_by("customer").agg(pl.col("amount").sum())
    with pytest.raises(hr.UnsupportedError, match="already handed out"):
        list(query.collect_batches(engine=make_engine(fallback_mode="silent")))
