"""int_range, repeat, linear_space and linear_spaces."""

import datetime as dt

import polars as pl
import pytest

from support.differential import assert_matches
from support.engines import POLARS_2, make_engine

pytestmark = pytest.mark.skipif(not POLARS_2, reason="Polars 1 does not show ranges")

ROWS = pl.LazyFrame({"key": [1, 2, 1, 3], "a": [4, -3, 700, 0], "x": [0.1, None, -7.3, 1e9]})
CLOSED = ["both", "left", "right", "none"]
a = pl.col("a")


def test_ranges_of_a_frame():
    ranges = [pl.int_range(a.min(), 3000, 2), pl.int_range(9, a.min(), -4, dtype=pl.Int8)]
    for column in [*ranges, pl.int_range(5, 2), pl.repeat("word", a.max())]:
        assert_matches(ROWS.select(column))


def test_ranges_of_groups():
    groups = ROWS.group_by("key", maintain_order=True)
    assert_matches(groups.agg(pl.int_range(1, a.max()), b=pl.int_range(a.first(), 9).sum()))


def test_linear_space():
    days = dt.date(2020, 1, 1), dt.date(2020, 3, 7)
    for count in (0, 1, 7):
        spaces = {c: pl.linear_space(0.1, a.max(), count, closed=c) for c in CLOSED}
        query = ROWS.select(**spaces, days=pl.linear_space(*days, count))
        assert_matches(query, configurations=["default"])


def test_linear_spaces():
    narrow = a.cast(pl.Float32), pl.col("x").cast(pl.Float32)
    spaces = {c: pl.linear_spaces("x", a, a.abs() % 9, closed=c) for c in CLOSED}
    assert_matches(
        ROWS.select(
            **spaces,
            one=pl.linear_spaces("x", a, 1, closed="none"),
            array=pl.linear_spaces(*narrow, 4, as_array=True),
        )
    )


def test_a_null_bound_is_left_to_polars():
    query = ROWS.select(pl.int_range(a.filter(a > 999).max()))
    with pytest.raises(pl.exceptions.ComputeError, match="null"):
        query.collect(engine=make_engine(fallback_mode="silent"))
