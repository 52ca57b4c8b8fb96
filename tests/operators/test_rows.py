"""filter, select, with_columns, slice and concat, across the edges of chunks."""

import polars as pl
import pytest

from support.data import ALL_TYPES, frame_of
from support.differential import assert_falls_back, assert_matches

ROWS = 1000
row = pl.col("row")


@pytest.fixture(scope="module")
def wide():
    return frame_of([*ALL_TYPES, pl.Null()], 150)


@pytest.fixture(scope="module")
def frame():
    return frame_of([pl.Boolean(), pl.Float64(), pl.String()], ROWS).lazy()


@pytest.mark.parametrize("limit", [0, 1, 50, 101])
def test_a_filter_carries_every_type(wide, limit):
    assert_matches(wide.lazy().filter(row * 37 % 101 < limit))


@pytest.mark.parametrize("rows", [0, 1, 31, 32, 33, 255, 256, 257, 1024, 1025, 70_001])
def test_sizes_around_warps_and_tiles(rows):
    frame = frame_of([pl.Boolean(), pl.String()], rows).lazy()
    query = frame.filter("Boolean").with_columns(pl.col("String").str.slice(1), next=row + 1)
    assert_matches(query, configurations=["default"] if rows > 2000 else ["default", "tiny chunks"])


def test_frames_that_are_sliced_or_in_pieces(wide):
    pieces = pl.concat([wide.slice(3, 70), wide.clear(), wide.slice(101, 9)], rechunk=False)
    assert_matches(pieces.lazy().filter(row * 37 % 101 < 80))


def test_filters_in_a_row_and_constant_ones(frame):
    assert_matches(frame.with_columns(x=row * 2).filter(pl.col("x") % 3 == 0).drop_nulls())
    assert_matches(frame.remove(pl.col("Boolean")))
    for constant in [True, False, None]:
        assert_matches(frame.filter(pl.lit(constant, pl.Boolean)))


def test_columns_are_renamed_dropped_replaced_and_repeated(frame):
    assert_matches(frame.rename({"row": "String", "String": "row"}).drop("Boolean"))
    assert_matches(frame.select("String", row, again=row))
    assert_matches(frame.with_columns(row=-row, old=row, text=pl.lit("thirteen byte"), none=None))
    assert_matches(frame.set_sorted("row").cache().select("row"))


def test_names_are_only_text():
    names = ["*", "^a.*$", "", 'x"; }\n', "é"]
    frame = pl.DataFrame({name: [1, 2] for name in names})
    assert_matches(frame.lazy().with_columns(total=pl.col("é") + 1))


def test_literals_alone(frame):
    assert assert_matches(frame.select(a=1, b=pl.lit("x"))).height == 1
    assert assert_matches(frame.with_columns(a=1).select("a")).height == ROWS
    assert assert_matches(frame.clear().with_columns(a=1)).height == 0


def test_common_subexpressions(frame):
    shared = row * 3 + 1
    assert_matches(frame.select(a=shared * shared, b=shared - 1))
    assert_matches(frame.with_columns(a=shared * shared, row=shared - 1))
    assert_matches(frame.filter(shared * shared % 7 > shared % 5))


@pytest.mark.parametrize("offset", [0, 1, 333, 999, 1000, 5000, -1, -333, -1000, -1005, -5000])
def test_slices(frame, offset):
    for length in [0, 1, 10, 700, None]:
        for source in [frame, frame.filter(row % 7 != 3)]:
            assert_matches(source.slice(offset, length), configurations=["default", "tiny chunks"])


def test_a_slice_past_the_end_has_no_rows_and_keeps_the_schema(frame):
    grouped = frame.group_by("Boolean").agg(row.sum())
    for source in [
        frame,
        frame.filter("Boolean"),
        frame.sort("row"),
        grouped,
        pl.concat([frame] * 2),
    ]:
        result = assert_matches(source.slice(2 * ROWS, 5))
        assert (result.height, result.schema) == (0, source.collect_schema())


def test_concat(frame, wide):
    filtered = frame.filter(row % 7 != 3)
    assert_matches(pl.concat([filtered, frame.clear(), frame.head(5), filtered]))
    assert_matches(pl.concat([wide.lazy(), wide.lazy().tail(7)]))
    assert_matches(pl.concat([frame, filtered]).slice(990, 20))
    assert_matches(pl.concat([frame, filtered]).tail(900))
    assert_matches(pl.concat([filtered] * 10).select(pl.len()))
    relaxed = [frame.select("row"), frame.select(row="Float64")]
    assert_matches(pl.concat(relaxed, how="vertical_relaxed"))


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda lf: lf.select(row.rank("random", seed=0)), "random"),
        (lambda lf: lf.select(pl.col("String").hash()), "hash"),
    ],
)
def test_what_is_not_row_wise_falls_back(frame, build, reason):
    assert_falls_back(build(frame), reason)
