"""Counts and offsets do not stop at 32 bits."""

import polars as pl
import pyarrow.parquet as pq
import pytest

from support.engines import DEVICE
from support.sinks import write

pytestmark = pytest.mark.skipif(DEVICE == "host", reason="the host device takes too long")


def pairs(count):
    side = pl.LazyFrame({"left": range(count)})
    return side.join(side.rename({"left": "right"}), how="cross", maintain_order="left_right")


def test_more_than_2_to_the_32_rows(tmp_path):
    rows = pairs(66_000).select(is_last=pl.col("left") + pl.col("right") == 2 * 65_999)
    file = pq.ParquetFile(write(rows, "parquet", tmp_path / "ours", row_group_size=4_000_000))
    assert file.metadata.num_rows == 66_000**2 > 2**32
    last = pl.from_arrow(file.read_row_group(file.num_row_groups - 1))["is_last"]
    assert (last.sum(), last[-1]) == (1, True)


def test_more_than_2_to_the_32_bytes(tmp_path):
    rows = pairs(23_500).select(place=(pl.col("left") * 23_500 + pl.col("right")).cast(pl.Float64))
    path = write(rows, "parquet", tmp_path / "ours", compression="uncompressed")
    try:
        assert path.stat().st_size > 2**32
        last = pl.scan_parquet(path).tail(2).collect()["place"]
        assert last.to_list() == [23_500**2 - 2, 23_500**2 - 1]
    finally:
        path.unlink()
