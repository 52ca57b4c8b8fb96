"""`unique`, `n_unique`, and aggregates of some of a column's rows."""

import polars as pl
import pytest

from support.data import STORAGE_TYPES, draw, label
from support.differential import assert_fails_alike, assert_matches
from support.engines import sample

g, a, s, f = map(pl.col, "gasf")
ROWS = 300
FRAME = pl.LazyFrame(
    {
        "g": draw(pl.Series([None, *range(20)]), ROWS, 1),
        "a": draw(pl.Series([None, *range(25)]), ROWS, 2),
        "s": draw(pl.String, ROWS, 3),
        "f": draw(pl.Series([0.0, -0.0, float("nan"), 1.5, None]), ROWS, 4),
        "row": range(ROWS),
    }
)


@pytest.mark.parametrize("keep", ["first", "last", "none"])
@pytest.mark.parametrize("maintain_order", [False, True])
def test_unique(keep, maintain_order):
    def unique(frame, subset):
        return frame.unique(subset, keep=keep, maintain_order=maintain_order)

    for frame in (FRAME, FRAME.clear()):
        assert_matches(unique(frame, ["a", "g"]), ordered=maintain_order)
    if maintain_order:
        assert_matches(unique(FRAME.select("s", "f"), None))
        assert_matches(unique(FRAME, ["a", "g"]).slice(5, 30))


def test_unique_keeps_any_whole_row():
    kept = FRAME.unique("g", keep="any")
    assert_matches(kept.select("g"), ordered=False)
    assert_matches(kept.join(FRAME, ["g", "a", "row"], nulls_equal=True).select(pl.len()))
    assert_matches(FRAME.select("g", "a").unique(maintain_order=True))


@pytest.mark.parametrize("dtype", sample([*STORAGE_TYPES, pl.Null()], 4), ids=label)
def test_types(dtype):
    frame = FRAME.collect().select("g", a=draw(dtype, ROWS)).lazy()
    assert_matches(frame.select(a.unique(maintain_order=True)))
    assert_matches(frame.group_by("g").agg(a.n_unique()), ordered=False)


AGGREGATES = {
    "alone": [a.n_unique()],
    "twice": [a.n_unique(), (a.n_unique() * 2).alias("twice")],
    "several": [a.n_unique(), s.n_unique(), f.n_unique()],
    "among others": [s.last(), a.n_unique() / pl.len(), pl.sum("row")],
    "without nulls": [a.drop_nulls().n_unique(), s.unique().count(), f.unique().len()],
    "filtered": [
        a.filter(f > 0).sum(),
        s.filter(a > 22).max(),
        f.filter(a > 20).len(),
        pl.col("row").filter(a > 23).mean(),
        (a.filter(a < 3) * 50).cast(pl.Int8).fill_null(1).min().alias("narrow"),
        a.filter(f == 0).n_unique().alias("distinct"),
        a.filter(f == 0).null_count().alias("nulls"),
    ],
}


@pytest.mark.parametrize("aggregates", AGGREGATES)
def test_aggregates(aggregates):
    for frame in (FRAME, FRAME.clear()):
        assert_matches(frame.select(AGGREGATES[aggregates]))
        assert_matches(frame.group_by("g", maintain_order=True).agg(AGGREGATES[aggregates]))
    assert_matches(FRAME.group_by("g").agg(AGGREGATES[aggregates]), ordered=False)


def test_a_selection_of_one_shortened_column():
    assert_matches(FRAME.select(a.unique()), ordered=False)
    assert_matches(FRAME.select(a.filter(g > 3) + 1))
    assert_matches(FRAME.select(s.drop_nulls().unique(maintain_order=True)))


def test_rows_fail_before_a_filter_leaves_them_out():
    assert_fails_alike(FRAME.select((a * 50).cast(pl.Int8).filter(a < 3).sum()))


def test_other_uses_of_shortened_columns():
    aggregates = {
        "first": a.filter(a > 3).first(),
        "distinct": a.unique().sum(),
        "aligned": (a.filter(g > 3) + a.filter(g >= 4)).sum(),
    }
    assert_matches(FRAME.group_by("g", maintain_order=True).agg(**aggregates))
