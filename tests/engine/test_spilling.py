"""Chunks leave the device and come back unchanged, within every limit."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

ROWS = 3000


@pytest.fixture(scope="module")
def mixed():
    row = pl.int_range(ROWS)
    return pl.select(
        row=row,
        small=pl.when(row % 5 > 0).then(row % 100).cast(pl.Int8),
        text=pl.when(row % 7 > 0).then(pl.format("text that is too long for a view: {}", row)),
        word=pl.format("one of a few long words, number {}", row % 3),
        flag=row % 3 == 0,
    )


@pytest.mark.parametrize("host_limit", ["50%", 20_000, 0], ids=["host", "both", "disk"])
@pytest.mark.parametrize("source", ["frame", "file"])
def test_every_layout_comes_back(make_engine, mixed, tmp_path, source, host_limit):
    mixed.write_parquet(tmp_path / "rows.parquet", row_group_size=1000, compression="uncompressed")
    rows = mixed.lazy() if source == "frame" else pl.scan_parquet(tmp_path / "rows.parquet")
    query = rows.filter(pl.col("row") % 4 > 0).with_columns(twin="text")
    engine = make_engine(host_memory_limit=host_limit, spill_directory=tmp_path / "spill")
    engine._force_spill = True
    assert_frame_equal(query.collect(engine=engine), query.collect())
    report = engine.last_report
    assert (report.spilled_host_bytes > 0) == (host_limit != 0)
    assert (report.spilled_disk_bytes > 0) == (host_limit != "50%")
    assert engine._runtime().budget.reserved == 0
