"""sink_csv and sink_ndjson write the very bytes that Polars does."""

import gzip
import io
import random
import struct

import polars as pl
import pytest
from polars.exceptions import ComputeError, InvalidOperationError
from polars.testing import assert_frame_equal

from support.engines import CONFIGURATIONS, make_engine, sample
from support.sinks import SIZE, frame_of, samples, write

PLAIN = [dtype for dtype in samples() if dtype not in (pl.Binary, pl.UInt128)]
FEW = [pl.Boolean, pl.Int64, pl.Float64, pl.Decimal(5, 2), pl.Date, pl.String, pl.Null]


def assert_same_text(frame, kind, engine=None, **options):
    expected = io.BytesIO()
    getattr(frame.lazy(), f"sink_{kind}")(expected, **options)
    actual = write(frame, kind, io.BytesIO(), engine=engine, **options)
    assert actual.getvalue().split(b"\n") == expected.getvalue().split(b"\n")


def test_csv_of_every_type():
    frame = frame_of([dtype for dtype in PLAIN if dtype != pl.Duration], 80)
    for name in ("default", "spilling", "3 ranks"):
        assert_same_text(frame, "csv", make_engine(**CONFIGURATIONS[name]))
    assert_same_text(frame.clear(), "csv")


def test_json_of_every_type():
    assert_same_text(frame_of(PLAIN, 80).rename({"c1": 'a "näme"\n'}), "ndjson")


def test_nested_json():
    record = pl.Struct({"a": pl.List(pl.String), "b": SIZE})
    frame = frame_of([pl.List(record), pl.Array(pl.Float32, 2), pl.List(pl.List(pl.Int8))], 60)
    assert_same_text(frame, "ndjson")
    assert_same_text(frame.clear(), "ndjson")


CSV_OPTIONS = [
    {"separator": ";", "quote_char": "'", "null_value": "N/A", "line_terminator": "\r\n"},
    {"separator": "\t", "include_header": False, "include_bom": True, "date_format": "%d, %b"},
    {"quote_style": "always", "null_value": "-"},
    {"quote_style": "non_numeric", "decimal_comma": True},
    {"quote_style": "never", "decimal_comma": True},
    {"decimal_comma": True, "float_precision": 0},
    {"decimal_comma": True, "separator": ";", "float_precision": 2},
]


@pytest.mark.parametrize("options", CSV_OPTIONS[:2] + sample(CSV_OPTIONS[2:], 2), ids=str)
def test_csv_options(options):
    assert_same_text(frame_of(FEW, 80), "csv", **options)


@pytest.mark.parametrize(
    "options",
    [{"float_precision": places} for places in (0, 2, 19)]
    + [{"float_scientific": choice} for choice in (True, False)],
    ids=str,
)
def test_float_formats(options):
    chooser = random.Random(3)
    values = [struct.unpack("d", chooser.randbytes(8))[0] for _ in range(500)]
    values += [chooser.randrange(10**6) / 8 for _ in range(200)] + samples()[pl.Float64()]
    values += [chooser.randrange(2**52, 2**53) / 2 ** chooser.randrange(9) for _ in range(300)]
    if "float_precision" in options:
        values = [value for value in values if not 2.0**63 <= abs(value) < float("inf")]
    frame = pl.DataFrame({"wide": values}).with_columns(narrow=pl.col("wide").cast(pl.Float32))
    assert_same_text(frame, "csv", **options)


def test_a_float_too_large_for_its_places_is_left_to_polars(tmp_path):
    frame = pl.DataFrame({"wide": [1.0, 1e30], "narrow": pl.Series([1, 2], dtype=pl.Float32)})
    engine = make_engine(fallback_mode="silent")
    frame.lazy().sink_csv(tmp_path / "ours", float_precision=2, engine=engine)
    assert "2^64" in engine.last_report.fallbacks[0].reason
    assert (tmp_path / "ours").read_text() == frame.write_csv(float_precision=2)


@pytest.mark.parametrize(("codec", "suffix"), [("gzip", "gz"), ("zstd", "zst")])
def test_compressed_text(codec, suffix, tmp_path):
    frame = pl.DataFrame({"key": range(3000)})
    path = write(frame, "csv", tmp_path / f"ours.{suffix}", compression=codec)
    assert path.stat().st_size < len(frame.write_csv()) / 2
    assert_frame_equal(pl.read_csv(path), frame)
    assert_frame_equal(pl.scan_csv(path).collect(), frame)
    if codec == "gzip":
        assert gzip.decompress(path.read_bytes()).decode() == frame.write_csv()
    with pytest.raises(InvalidOperationError, match="check_extension"):
        write(frame, "csv", tmp_path / "ours.csv", compression=codec)


def test_polars_own_errors(tmp_path):
    engine = make_engine(fallback_mode="silent")
    with pytest.raises(ComputeError, match="nested"):
        pl.LazyFrame({"list": [[1]]}).sink_csv(tmp_path / "ours", engine=engine)
    with pytest.raises(ComputeError, match="cannot format"):
        frame_of([pl.Date], 3).lazy().sink_csv(tmp_path / "ours", date_format="%H", engine=engine)
    assert not list(tmp_path.iterdir())
