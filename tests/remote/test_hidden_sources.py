import gc
import io
import math
import os
from pathlib import Path

import polars as pl
import pytest

from headrace._dividing import divide_for_placing, optimised
from headrace._sources import buffers
from support.differential import assert_falls_back, assert_matches, assert_same_frame
from support.engines import make_engine

n = pl.int_range(3000)
ROWS = pl.select(n=n, key=pl.when(n % 7 > 0).then(n % 5), x=n / 4)


def totals(rows):
    return rows.group_by("key").agg(pl.col("n").sum()).sort("key")


@pytest.fixture
def files(tmp_path):
    for part in (1, 2):
        (tmp_path / f"part={part}").mkdir()
        ROWS.write_ipc(tmp_path / f"part={part}" / "rows.arrow")
    return tmp_path


@pytest.mark.parametrize(
    "build",
    [
        lambda files: pl.scan_ipc(files),
        lambda files: pl.scan_ipc(files).filter(pl.col("part") == 2, pl.col("n") % 3 == 0),
        lambda files: pl.scan_ipc(files).slice(2900, 200),
        lambda files: pl.scan_ipc(files, n_rows=3100, row_index_name="i").filter(pl.col("i") > 9),
        lambda files: pl.concat([pl.scan_ipc(files).head(5), pl.scan_ipc(files).tail(9)]),
    ],
)
def test_polars_reads_ipc_files_for_headrace(files, build):
    query, engine = totals(build(files)), make_engine(fallback_mode="silent")
    assert_falls_back(query, "Polars reads the IPC files")
    query.collect(engine=engine)
    assert "aggregation" in [each.name for each in engine.last_report.operators]
    assert "read a Python source" in engine.explain(query)


def test_what_would_not_gain_or_cannot_be_copied_stays_with_polars(files):
    rows = pl.scan_ipc(files)
    for query in (
        rows.filter(pl.col("n") > 5),
        rows.select(pl.len()),
        totals(rows.filter(pl.col("x") < math.inf)),
        totals(rows.join(ROWS.lazy().select("n"), on="n")),
    ):
        engine = make_engine(fallback_mode="silent")
        assert_same_frame(query.collect(engine=engine), query.collect())
        assert engine.last_report.fallbacks and not engine.last_report.operators


def test_a_damaged_ipc_file_fails_as_in_polars(files):
    (files / "part=2" / "rows.arrow").write_bytes(b"no Arrow file at all")
    with pytest.raises((OSError, pl.exceptions.PolarsError)) as expected:
        totals(pl.scan_ipc(files)).collect()
    with pytest.raises(expected.type):
        totals(pl.scan_ipc(files)).collect(engine=make_engine(fallback_mode="silent"))


def written(write):
    content = io.BytesIO()
    write(ROWS.with_columns(text=pl.lit("\u0300" * 3 + "é")), content)
    return content.getvalue()


@pytest.mark.parametrize("name", ["parquet", "csv", "ndjson"])
def test_buffers_are_scanned(name):
    content, scan = written(getattr(pl.DataFrame, f"write_{name}")), getattr(pl, f"scan_{name}")
    query = pl.concat([scan([content, io.BytesIO(content)]), scan(content).head(7)])
    assert_matches(query, configurations=["tiny chunks"])


def test_a_literal_that_looks_like_a_buffer_is_kept():
    lookalike = b"\xa7sources\x81\xa7Buffers\x91\x91x\xcc\xcc"
    rows = pl.scan_csv(b"a\n1\n").with_columns(b=lookalike)
    assert_matches(rows.join(pl.LazyFrame({"b": [lookalike]}), "b"), configurations=["default"])


def test_the_files_of_buffers_last_as_long_as_their_query():
    def count():
        gc.collect()
        links = [os.path.realpath(each) for each in Path("/proc/self/fd").iterdir()]
        return sum("memfd:headrace" in link for link in links)

    query, before = pl.scan_csv(b"a\n1\n"), count()
    batches = query.collect_batches(engine=make_engine(), lazy=True)
    assert count() == before + 1
    assert pl.concat(batches).item() == 1
    del batches
    assert count() == before


def test_some_buffers_fall_back(monkeypatch):
    content = written(pl.DataFrame.write_parquet)
    assert_falls_back(pl.scan_parquet(content, include_file_paths="path"), "BytesIO")
    assert_falls_back(pl.scan_ipc(written(pl.DataFrame.write_ipc)), "BytesIO")
    query, flags = pl.scan_parquet(content), pl.QueryOptFlags()
    assert divide_for_placing(query, optimised(query, flags), flags, has_ranks=True).fallbacks
    monkeypatch.setattr(buffers, "MOST_BYTES", 1000)
    assert_falls_back(pl.scan_parquet(content), "BytesIO")
