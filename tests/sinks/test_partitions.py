"""Partitioned sinks make the files that Polars makes, and nothing outside their folder."""

import datetime as dt
import io

import polars as pl
import pytest
from polars.exceptions import ComputeError, InvalidOperationError
from polars.testing import assert_frame_equal

from support.engines import CONFIGURATIONS, POLARS_2, make_engine
from support.sinks import write

KEYS = ["../x", "..", "/abs", "a=b c:%", "é\n", "", None]
ROWS = pl.DataFrame(
    {
        "row": range(600),
        "name": [KEYS[row * row % len(KEYS)] if row % 2 else KEYS[row % 7] for row in range(600)],
        "day": [dt.date(2024, 1, 1 + row % 2) for row in range(600)],
    }
)
PLAIN = {"compression": "uncompressed"}


def files_in(folder):
    return {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("parquet", {"key": ["name", "day"]}),
        ("parquet", {"key": {"third": pl.col("row") % 3}, "max_rows_per_file": 150}),
        ("parquet", {"max_rows_per_file": 250}),
        ("ipc", {"key": "name", "include_key": False}),
        ("csv", {"key": "name"}),
    ],
    ids=["two keys", "an expression", "sized", "ipc", "csv"],
)
@pytest.mark.parametrize("rows", [ROWS, ROWS.clear()], ids=len)
def test_the_files_are_those_of_polars(kind, arguments, rows, tmp_path):
    getattr(rows.lazy(), f"sink_{kind}")(pl.PartitionBy(tmp_path / "theirs", **arguments))
    expected = files_in(tmp_path / "theirs")
    for name in ("default", "spilling", "3 ranks")[: 3 if "key" in arguments else 2]:
        engine = make_engine(**CONFIGURATIONS[name])
        write(rows, kind, pl.PartitionBy(tmp_path / name, **arguments), engine=engine, **PLAIN)
        actual = files_in(tmp_path / name)
        assert actual.keys() == expected.keys()
        for path in expected:
            read = getattr(pl, f"read_{kind}")
            assert_frame_equal(read(actual[path].read_bytes()), read(expected[path].read_bytes()))
    assert {path.name for path in tmp_path.iterdir()} <= {
        "theirs",
        "default",
        "spilling",
        "3 ranks",
    }


def test_each_rank_writes_files_of_its_own(tmp_path):
    engine = make_engine(**CONFIGURATIONS["3 ranks"])
    sized = pl.PartitionBy(tmp_path / "sized", max_rows_per_file=1000)
    write(ROWS, "parquet", sized, engine=engine, **PLAIN)
    assert len(files_in(tmp_path / "sized")) == 3
    assert_frame_equal(pl.read_parquet(tmp_path / "sized"), ROWS)

    write(ROWS, "parquet", pl.PartitionBy(tmp_path / "keyed", key="day"), engine=engine, **PLAIN)
    assert_frame_equal(pl.read_parquet(tmp_path / "keyed"), ROWS.sort("day", maintain_order=True))


@pytest.mark.skipif(not POLARS_2, reason="a frame without columns has no height")
def test_a_constant_key_of_rows_without_columns(tmp_path):
    write(pl.DataFrame(height=5), "parquet", pl.PartitionBy(tmp_path, key=pl.lit(1)), **PLAIN)
    assert pl.read_parquet(tmp_path / "literal=1" / "00000000.parquet").height == 5


def test_files_of_about_a_size(tmp_path):
    target = pl.PartitionBy(tmp_path, approximate_bytes_per_file=1600)
    write(ROWS.select("row"), "parquet", target, **PLAIN)
    assert [pl.read_parquet(path).height for path in sorted(tmp_path.iterdir())] == [200] * 3


@pytest.mark.parametrize("options", [PLAIN, {"compression": "brotli"}], ids=["device", "polars"])
def test_a_provider_of_paths(options, tmp_path):
    engine, base = make_engine(fallback_mode="silent"), tmp_path / "base"

    def sink(provider):
        target = pl.PartitionBy(base, key="day", file_path_provider=provider)
        ROWS.lazy().sink_parquet(target, engine=engine, **options)

    for outside in ("../out", str(tmp_path / "out"), "in/../../out"):
        with pytest.raises(ComputeError, match="provided path"):
            sink(lambda _, path=outside: path)
        assert not list(tmp_path.iterdir())

    second = io.BytesIO()
    sink(lambda file: base / "a/first" if file.partition_keys.item().day == 1 else second)
    assert list(files_in(tmp_path)) == ["base/a/first"]
    assert_frame_equal(pl.read_parquet(base / "a/first"), ROWS[::2])
    assert_frame_equal(pl.read_parquet(second.getvalue()), ROWS[1::2])
    assert bool(engine.last_report.fallbacks) == (options is not PLAIN)


def test_a_provider_loses_no_rows_to_a_repeated_path(tmp_path):
    def by_day(file):
        return str(file.partition_keys.item())

    target = pl.PartitionBy(tmp_path / "ranks", key="day", file_path_provider=by_day)
    write(ROWS, "parquet", target, engine=make_engine(**CONFIGURATIONS["3 ranks"]), **PLAIN)
    assert_frame_equal(pl.read_parquet(tmp_path / "ranks"), ROWS.sort("day", maintain_order=True))

    target = pl.PartitionBy(tmp_path, key="day", file_path_provider=by_day, max_rows_per_file=200)
    with pytest.raises(ComputeError, match=r"2 files would have the path .*2024-01-01"):
        write(ROWS, "parquet", target, **PLAIN)
    assert [path.name for path in tmp_path.iterdir()] == ["ranks"]


def test_bad_keys(tmp_path):
    engine = make_engine(fallback_mode="silent")
    with pytest.raises(ComputeError, match="parent dir"):
        target = pl.PartitionBy(tmp_path / "base", key={"../up": pl.col("day")})
        ROWS.lazy().sink_parquet(target, engine=engine, **PLAIN)
    with pytest.raises(InvalidOperationError, match="elementwise"):
        target = pl.PartitionBy(tmp_path / "base", key=pl.col("row").cum_sum())
        ROWS.lazy().sink_parquet(target, engine=engine, **PLAIN)
    assert not list(tmp_path.iterdir())
