"""A lazy sink keeps its arguments, although only Polars' plan tells them."""

import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from support.engines import make_engine
from support.sinks import frame_of

ROWS = pl.LazyFrame({"key": [1, 2, 1, None, 2], "text": ["a", "b,", None, "d", ""]})
CSV = {"separator": ";", "quote_char": "'", "null_value": "N/A", "line_terminator": "\r\n"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_parquet_and_ipc(engine, tmp_path):
    options = {"row_group_size": 2, "metadata": {"a": "b"}, "statistics": False, "mkdir": True}
    parquet, ipc = tmp_path / "new" / "one", tmp_path / "two"
    sinks = [
        ROWS.sink_parquet(parquet, compression="lz4", lazy=True, **options),
        ROWS.sink_ipc(ipc, compression="zstd", lazy=True, sync_on_close="data"),
    ]
    assert "No fallbacks" in engine.explain(sinks[0])
    assert [result.shape for result in pl.collect_all(sinks, engine=engine)] == [(0, 0)] * 2
    assert [each.name for each in engine.last_report.operators].count("file_sink") == 2
    assert_frame_equal(pl.read_parquet(parquet), ROWS.collect())
    assert_frame_equal(pl.read_ipc(ipc), ROWS.collect())
    footer = pq.read_metadata(parquet)
    chunk = footer.row_group(0).column(0)
    assert (footer.num_row_groups, footer.metadata[b"a"]) == (3, b"b")
    assert (chunk.compression, chunk.statistics) == ("LZ4", None)


def test_text(engine, tmp_path):
    dtypes = [pl.Boolean, pl.Int64, pl.Float64, pl.Decimal(5, 2), pl.Date, pl.String, pl.Null]
    for name, chosen in {"ours": engine, "theirs": "streaming"}.items():
        keyed = pl.PartitionBy(tmp_path / name / "keyed", key={"k": pl.col("key")})
        sized = pl.PartitionBy(tmp_path / name / "sized", max_rows_per_file=2)
        for sink in (
            ROWS.sink_ndjson(keyed, lazy=True),
            ROWS.sink_csv(sized, lazy=True, quote_style="non_numeric"),
            frame_of(dtypes, 20).lazy().sink_csv(tmp_path / name / "one", lazy=True, **CSV),
        ):
            sink.collect(engine=chosen)
    assert contents(tmp_path / "ours") == contents(tmp_path / "theirs")
    assert len(contents(tmp_path / "ours")) == 7


@pytest.mark.parametrize("is_keyed", [False, True])
def test_polars_runs_the_rest(is_keyed, tmp_path):
    engine = make_engine(fallback_mode="silent")
    target = pl.PartitionBy(tmp_path, key=pl.col("key") * 0) if is_keyed else tmp_path / "one"
    codec = "zstd" if is_keyed else "brotli"
    ROWS.sink_parquet(target, compression=codec, lazy=True).collect(engine=engine)
    assert [fallback.node for fallback in engine.last_report.fallbacks] == ["Sink"]
    assert pl.read_parquet(tmp_path, hive_partitioning=False).height == 5
