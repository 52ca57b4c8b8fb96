"""Frames without columns, and groups without a column for a key."""

import polars as pl
import pytest

from support.differential import assert_matches
from support.engines import POLARS_2

ROWS = pl.LazyFrame({"a": [1, None, 3] * 400})


@pytest.mark.skipif(not POLARS_2, reason="in Polars 1, such a frame has no height of its own")
@pytest.mark.parametrize("nothing", [pl.LazyFrame(), ROWS.select()], ids=["made", "selected"])
def test_a_frame_of_nothing(nothing):
    queries = [nothing, nothing.with_columns(x=1), nothing.select(pl.len(), x=1)]
    queries += [nothing.select(pl.Series([1, 2])), ROWS.join(nothing, how="cross")]
    for query in queries:
        assert_matches(query, configurations=["default"])


@pytest.mark.parametrize("least", [0, 5], ids=["rows", "no rows"])
def test_scalar_keys_make_one_group(least):
    rows = ROWS.filter(pl.col("a").fill_null(1) > least)
    groups = rows.group_by(pl.lit("x"), k=pl.col("a").max(), maintain_order=True)
    assert assert_matches(groups.agg(pl.len(), pl.col("a").sum())).height == 1
