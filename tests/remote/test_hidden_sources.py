import math

import polars as pl
import pytest

from support.differential import assert_falls_back, assert_same_frame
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


def test_buffers_fall_back(tmp_path):
    ROWS.write_parquet(tmp_path / "rows")
    assert_falls_back(totals(pl.scan_parquet((tmp_path / "rows").read_bytes())), "BytesIO")
