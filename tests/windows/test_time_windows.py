"""group_by_dynamic, rolling, rolling_*_by and ranges of times equal Polars'."""

import datetime as dt
import itertools
import math
import random

import polars as pl
import pytest

from headrace._translate.registry import POLARS_RELEASE
from support.differential import assert_fails_alike, assert_falls_back, assert_matches
from support.engines import FULL, make_engine, sample

t, i, f, odd, s = map(pl.col, ["t", "i", "f", "odd", "s"])
CLOSED = ["left", "right", "both", "none"]
ZONED = pl.Datetime("us", "America/New_York")
HOUR = 3600 * 10**6
CONFIGURATIONS = ["default", "spilling", "tiny chunks", "3 ranks"]


def series_of(dtype=pl.Int64, unit=1, start=-40, rows=150):
    """An index with ties, short steps and long gaps."""
    rng = random.Random(rows)
    steps = itertools.accumulate(rng.choices([0, 1, 2, 5, 23, 170], [3, 9, 4, 3, 3, 1], k=rows))
    columns = {
        "t": pl.Series([(start + step) * unit for step in steps], dtype=pl.Int64).cast(dtype),
        "g": rng.choices([None, "b", "aa", "a key that is too long to be inline"], k=rows),
        "i": rng.choices([None, None, *range(-4, 6)], k=rows),
        "f": rng.choices([None, *(x / 4 for x in range(1, 12))], k=rows),
        "odd": rng.choices([None, math.nan, math.inf, *(x / 4 for x in range(1, 60))], k=rows),
        "s": rng.choices([None, "", "a", "b", "twelve bytes and more"], k=rows),
    }
    return pl.DataFrame(columns).lazy()


def in_spring(dtype):
    """From the end of January 2021, past the change to summer time."""
    return series_of(dtype, HOUR, start=18_656 * 24)


def check(query, turn=0, **options):
    configurations = [CONFIGURATIONS[turn % len(CONFIGURATIONS)]]
    return assert_matches(query, configurations=configurations, **options)


def named(expressions):
    return {f"x{index}": x for index, x in enumerate(expressions)}


# Beside each other, overlapping, and overlapping so much that rows are not copied.
GRIDS = [
    (7, 0, "left", "window", None),
    (7, 0, "right", "datapoint", None),
    (16, 45, "right", "window", None),
    (90, 4, "both", "datapoint", "g"),
]
if FULL:
    options = [3, 7, 16, 90], [0, 4, -30, 45], CLOSED, ["window", "datapoint"], [None, "g"]
    GRIDS += random.Random(0).sample(list(itertools.product(*options)), 12)


@pytest.mark.parametrize(("period", "offset", "closed", "start_by", "by"), GRIDS)
def test_dynamic_windows_of_integers(period, offset, closed, start_by, by):
    spans = {"every": "7i", "period": f"{period}i", "offset": f"{offset}i"}
    groups = series_of().group_by_dynamic(
        t, **spans, closed=closed, start_by=start_by, group_by=by, include_boundaries=True
    )
    check(groups.agg(i.sum()), period + offset)


CALENDARS = [
    (pl.Datetime("us"), {"every": "1mo", "closed": "right", "label": "right"}),
    (ZONED, {"every": "1d", "offset": "6h", "label": "datapoint"}),
    (ZONED, {"every": "1w", "period": "10d", "start_by": "wednesday", "closed": "both"}),
    (pl.Datetime("us"), {"every": "5h", "period": "1mo", "group_by": "g"}),
    (pl.Datetime("us"), {"every": "1mo", "offset": "40d", "period": "1q"}),
    (ZONED, {"every": "6h", "offset": "-1d", "group_by": [i % 2, "g"]}),
]


@pytest.mark.parametrize(("dtype", "options"), sample(CALENDARS, 1, seed=1))
def test_dynamic_windows_follow_the_calendar(dtype, options):
    query = in_spring(dtype).group_by_dynamic(t, **options).agg(f.sum())
    if POLARS_RELEASE < (2, 2) and (dtype, options) in CALENDARS[1:5]:
        assert_falls_back(query, "this release")
    else:
        check(query, len(options))


@pytest.mark.parametrize(("dtype", "every"), sample([(pl.Date, "1w"), (pl.Int32, "5i")], 1))
def test_dynamic_labels_have_the_type_of_the_index(dtype, every):
    check(series_of(dtype).group_by_dynamic(t, every=every).agg(i.sum()).slice(2, 40))


@pytest.mark.parametrize("by", [None, "g"])
def test_rolling_windows_of_integers(by):
    options = itertools.product([1, 6, 200], [None, "0i", "-3i", "9i", "-250i"], CLOSED)
    for turn, (period, offset, closed) in enumerate(sample(options, 4)[:: 1 + 3 * FULL]):
        groups = series_of().rolling(
            t, period=f"{period}i", offset=offset, closed=closed, group_by=by
        )
        check(groups.agg(i.sum()), turn)


@pytest.mark.parametrize(
    ("period", "offset"), sample([("1mo", None), ("1d", None), ("1w", "-3d")], 1)
)
def test_rolling_windows_follow_the_calendar(period, offset):
    # With keys, Polars' results do not depend on how its threads share the rows.
    check(in_spring(ZONED).rolling(t, period=period, offset=offset, group_by="g").agg(i.sum()))


AGGREGATES = {
    "scanned": [
        *[pl.len(), s.count(), odd.sum(), s.max(), s.first(), s.last(), f.mean()],
        *([odd.min(), odd.max()] if POLARS_RELEASE >= (2, 2) else [f.min()]),
        *[i.filter(i > 0).first(), s.filter(i > 0).last(), (i > 3).any(), i.product()],
        *[i.cast(pl.Decimal(38, 2)).sum(), i.cast(pl.Int8).max(), i.null_count(), pl.lit(1)],
    ],
    "ordered": [odd.median(), i.quantile(0.3)],
    "copied": [s.unique(), s.n_unique(), (i - i.min()).sum()],
}


@pytest.mark.parametrize("kind", AGGREGATES)
def test_aggregates_of_windows_that_may_be_empty(kind):
    query = series_of().rolling(t, period="30i", closed="left").agg(**named(AGGREGATES[kind]))
    for turn in sample(range(len(CONFIGURATIONS)), 1, seed=len(kind)):
        check(query, turn)


def test_a_rolling_variance_survives_a_large_mean_and_an_outlier():
    values = pl.when(pl.int_range(pl.len()) == 9).then(1e15).otherwise(f + 1e6)
    query = series_of().with_columns(f=values).collect().lazy()
    check(query.select(f.rolling_var_by(t, "12i")), approximate=["f"])


def test_an_expression_rolls_in_a_frame_and_in_partitions():
    total = i.sum().rolling("t", period="9i")
    check(series_of().with_columns(a=total), 1)
    if POLARS_RELEASE >= (2, 0):
        check(series_of().with_columns(a=total.over("g")), 3)


BY = [
    *[i.rolling_sum_by(t, "20i"), odd.rolling_min_by(t, "20i", min_samples=3)],
    *[f.rolling_mean_by(t, "20i"), odd.rolling_max_by(t, "20i")],
    *([f.rolling_rank_by(t, "20i")] if POLARS_RELEASE >= (2, 2) else []),
    f.rolling_quantile_by(t, "20i", quantile=0.3, interpolation="linear"),
    i.cast(pl.Date).rolling_mean_by(t, "20i"),
]


@pytest.mark.parametrize("by", sample([None, "g"], 1))
def test_rolling_by_takes_any_order_and_nulls(by):
    rows = series_of().with_columns(pl.when(i != 2).then(t).shuffle(0).alias("t")).collect().lazy()
    check(rows.select(**named(x.over(by) if by else x for x in BY)), 3 if by else 1)


@pytest.mark.parametrize(("size", "center"), [(33, False), (100, True), (5000, False)])
def test_quantiles_and_ranks_of_long_windows(size, center):
    options = {"min_samples": 2, "center": center and POLARS_RELEASE >= (2, 2)}
    median, rank = f.rolling_median(size, **options), f.rolling_rank(size, "max", **options)
    check(series_of().select(a=median, b=rank), size)


@pytest.mark.skipif(POLARS_RELEASE < (2, 2), reason="Polars does not show all of them")
def test_higher_rolling_moments_and_correlations():
    moments = [odd.rolling_skew(3, min_samples=2), f.rolling_kurtosis(4, bias=False)]
    pairs = [x(f, odd, window_size=6, min_samples=1) for x in (pl.rolling_cov, pl.rolling_corr)]
    outputs = named(x for family in sample([moments, pairs], 1) for x in family)
    check(series_of().select(**outputs), approximate=list(outputs))


def test_long_windows_move_a_few_times_the_rows_of_the_input():
    rows, engine = 20_000, make_engine()
    frame = pl.select(t=pl.int_range(rows), i=pl.int_range(rows) % 7).lazy()
    query = frame.rolling(t, period="5000i").agg(i.sum())
    assert query.collect(engine=engine).equals(query.collect())
    assert max(operator.rows_out for operator in engine.last_report.operators) <= 3 * rows


GROUPINGS = {
    "dynamic": lambda rows, **options: rows.group_by_dynamic(t, every="7i", **options),
    "rolling": lambda rows, **options: rows.rolling(t, period="7i", **options),
}


@pytest.mark.parametrize(
    ("kind", "by"),
    [("dynamic", None), ("rolling", None), ("rolling", "g"), *[("dynamic", "g")] * FULL],
)
def test_a_bad_index_fails_as_in_polars(kind, by):
    grouping = GROUPINGS[kind]
    for index in ([1, 3, 2], [None, 1, 2], [1, None, 2], [None, None, None]):
        rows = pl.LazyFrame({"t": pl.Series(index, dtype=pl.Int64), "g": "a", "i": 1})
        assert_fails_alike(grouping(rows, group_by=by).agg(i.sum()), configurations=["default"])
    check(grouping(series_of().clear(), group_by=by).agg(i.sum()))


def test_bad_durations_are_left_to_polars():
    engine = make_engine(fallback_mode="silent")
    for period in ("1d", "-2i", "0i"):
        with pytest.raises(pl.exceptions.PolarsError):
            series_of().rolling(t, period=period).agg(i.sum()).collect(engine=engine)
    assert_falls_back(series_of().select(f.rolling_rank(40, "dense")), "dense")


@pytest.mark.parametrize("closed", sample(CLOSED, 1))
def test_ranges_of_times(closed):
    starts = pl.Series([dt.date(2021, 1, 31), None, dt.date(1969, 2, 28), dt.date(2021, 3, 1)])
    ends = pl.Series([dt.date(2021, 11, 30), dt.date(2021, 1, 1), dt.date(1971, 2, 28), starts[0]])
    rows, a, b = pl.LazyFrame({"a": starts, "b": ends}), pl.col("a"), pl.col("b")
    zone = {"time_zone": ZONED.time_zone, "closed": closed}
    lists = [
        *(pl.date_ranges(a, b, every, closed=closed) for every in ("1mo", "3d", "1mo2d")),
        pl.datetime_ranges(a, b, "1d5h", **zone),
        pl.time_ranges(dt.time(1), "c", "30m", closed=closed),
    ]
    times = rows.with_columns(c=pl.time(a.dt.month())).collect().lazy()
    check(times.select(**named(lists)))
    if FULL:
        check(rows.select(pl.datetime_range(a.min(), b.max(), "1w", **zone)), 3)
    check(rows.select(pl.time_range(interval="1m", closed=closed)), 2)


def test_a_range_of_times_needs_one_start():
    rows = pl.LazyFrame({"a": [dt.date(2021, 1, 31), None]})
    for start in (pl.col("a"), pl.col("a").last()):
        query = rows.select(pl.date_range(start, dt.date(2022, 1, 1)))
        assert_fails_alike(query, configurations=["default"])
