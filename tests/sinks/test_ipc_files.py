"""Polars and pyarrow read back what sink_ipc writes."""

import polars as pl
import pyarrow as pa
import pytest

from headrace._translate.dtypes import is_category, leaf_types
from support.differential import assert_same_frame
from support.engines import make_engine
from support.sinks import NESTED, SIZE, frame_of, samples, write


@pytest.fixture(scope="module")
def everything():
    dtypes = [t for t in [*samples(), *NESTED] if not any(map(is_category, leaf_types(t)))]
    return frame_of(dtypes, 100)


@pytest.mark.parametrize("rows", [0, 1, 100])
def test_every_type(everything, rows, tmp_path):
    for frame in (everything.head(rows), everything.clear(rows)):
        path = write(frame, "ipc", tmp_path / "ours", record_batch_size=64)
        assert_same_frame(pl.read_ipc(path.read_bytes()), frame)
        assert_same_frame(pl.scan_ipc(path).collect(), frame)


@pytest.mark.parametrize("codec", ["uncompressed", "lz4", "zstd"])
def test_each_codec(codec, tmp_path):
    frame = frame_of([pl.Int32, pl.String, pl.List(pl.Int8)], 70)
    frame = frame.with_columns(empty=pl.lit([], pl.List(pl.String)))
    path = write(frame, "ipc", tmp_path / "ours", compression=codec, record_batch_size=64)
    assert_same_frame(pl.read_ipc(path.read_bytes()), frame)
    file = pa.ipc.open_file(path)
    assert [file.get_batch(i).num_rows for i in range(file.num_record_batches)] == [64, 6]
    file.read_all().validate(full=True)
    assert_same_frame(pl.from_arrow(file.read_all()), frame)
    assert pa.ipc.open_stream(path.read_bytes()[8:]).read_all() == file.read_all()


def test_polars_writes_categories(tmp_path):
    frame, engine = frame_of([SIZE], 9), make_engine(fallback_mode="silent")
    frame.lazy().sink_ipc(tmp_path / "ours", engine=engine)
    assert "Enum" in engine.last_report.fallbacks[0].reason
    assert_same_frame(pl.read_ipc(tmp_path / "ours"), frame)
