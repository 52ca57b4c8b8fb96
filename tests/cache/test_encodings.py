"""Every type goes through the cache's encodings, and operators read them as they are."""

import polars as pl
import pytest

from support.cache import assert_warm, run
from support.data import ALL_TYPES, draw, edge_values, frame_of, label, series
from support.differential import assert_matches
from support.engines import make_engine
from support.parquet import write

TYPES = [dtype for dtype in ALL_TYPES if dtype != pl.Int128]
ROWS = 1024


def scan_of(frame, folder, rows=ROWS // 2):
    """Two files, whose pages and dictionaries differ."""
    paths = [folder / f"{i}.parquet" for i in range(2)]
    for path, part in zip(paths, frame.iter_slices(rows), strict=True):
        part.write_parquet(path, compression="uncompressed", row_group_size=rows // 2)
    return pl.scan_parquet(paths)


@pytest.mark.parametrize("values", ["edges", "no nulls", "some nulls", "only nulls"])
def test_every_type(tmp_path, values):
    frame = frame_of([*TYPES, pl.Null()], ROWS)
    if values == "only nulls":
        frame = frame.clear(ROWS)
    elif values != "edges":
        near_zero = [draw(edge_values(t).head(3), ROWS).alias(label(t)) for t in TYPES]
        is_valid = pl.col("row") < (ROWS if values == "no nulls" else 900)
        frame = frame.with_columns(near_zero).select(pl.when(is_valid).then(pl.all()))
    engine, query = make_engine(cached=True), scan_of(frame, tmp_path)
    run(query, engine)
    assert_warm(query, engine)
    assert_warm(query.slice(333, 555), engine)


@pytest.mark.parametrize(
    ("dtype", "least", "span", "width"),
    [
        (pl.Int64(), -(2**63), 255, 1),
        (pl.Int64(), 2**63 - 257, 256, 2),
        (pl.Int64(), -5, 2**16, 4),
        (pl.Int64(), -(2**31), 2**32 - 1, 4),
        (pl.Int64(), 0, 2**32, 8),
        (pl.UInt64(), 2**63 - 1, 1, 8),
        (pl.UInt32(), 2**32 - 2**16, 2**16 - 1, 2),
        (pl.Int32(), -(2**31), 2**32 - 1, 4),
        (pl.Int16(), -(2**15), 255, 1),
        (pl.Date(), 8000, 3000, 2),
        (pl.Decimal(38, 2), -(2**63), 1000, 2),
        (pl.Decimal(38, 2), 2**64, 1, 16),
    ],
)
def test_integers_take_the_bytes_of_their_range(tmp_path, dtype, least, span, width):
    values = draw(series([least, least + span // 2, least + span], dtype), ROWS)
    query = scan_of(values.to_frame("x"), tmp_path)
    assert run(query, make_engine(cached=True)).cached_bytes == ROWS * width


def test_strings_keep_no_pages_alive(tmp_path):
    numbers = pl.int_range(ROWS, eager=True).to_frame("n")
    frame = numbers.select(
        few=pl.format("a long string {}", pl.col("n") % 5),
        many=pl.format("x{}", "n").str.pad_end(32),
    )
    scan = pl.scan_parquet(write(tmp_path / "a.parquet", frame, row_group_size=ROWS // 8))
    held = {x: run(scan.select(x), make_engine(cached=True)).cached_bytes for x in frame.columns}
    assert held == {"few": ROWS + 2 * 256, "many": ROWS * (16 + 32)}


def test_a_dictionary_of_many_values_has_wider_codes(tmp_path):
    frame = pl.select(x=pl.format("a long string {}", pl.int_range(4800) * 7 % 300))
    scan = pl.scan_parquet(write(tmp_path / "a.parquet", frame, row_group_size=1600))
    assert 4800 * 2 < run(scan, make_engine(cached=True)).cached_bytes < 4800 * 5


def test_operators_read_narrow_columns(tmp_path):
    n = pl.int_range(ROWS)
    frame = pl.select(
        row=n - 2**40,
        key=pl.when(n % 11 > 0).then(n % 37 - 20),
        money=(n * 97 % 1000 - 500).cast(pl.Decimal(20, 2)),
        name=pl.when(n % 13 > 0).then(pl.format("a long name {}", n % 3)),
    )
    scan = scan_of(frame, tmp_path)
    groups = scan.group_by("key", "name").agg(pl.col("money").sum(), pl.col("row").max())
    query = scan.filter(pl.col("money") > -400).join(groups, on=["key", "name"], how="left")
    assert_matches(query.sort("name", "key", "row"), configurations=["tiny chunks", "spilling"])
