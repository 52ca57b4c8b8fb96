"""Comparisons, membership and tests for null and NaN."""

import datetime as dt
import math
import operator as op
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from support.cases import Case, assert_cases
from support.data import ALL_TYPES, DATETIMES, DECIMALS, FLOATS, NUMBERS, draw, edge_values, series
from support.differential import assert_falls_back, assert_matches
from support.engines import sample

COMPARISONS = [op.eq, op.ne, op.lt, op.le, op.gt, op.ge, pl.Expr.eq_missing, pl.Expr.ne_missing]


def test_columns_of_one_type():
    always = [*FLOATS, pl.String()]
    others = [(f, t) for f in COMPARISONS for t in ALL_TYPES if t not in always]
    pairs = [(f, t) for f in COMPARISONS for t in always] + sample(others, 56)
    assert_cases(Case(f, t, t) for f, t in pairs)


def test_columns_of_mixed_types():
    families = [[*NUMBERS, *DECIMALS], DECIMALS, [pl.Date(), *DATETIMES[:3]]]
    assert_cases(
        Case(*triple)
        for types in families
        for triple in sample([(f, a, b) for f in COMPARISONS for a in types for b in types], 26)
    )


def test_nan_equals_itself_and_is_above_every_number():
    frame = pl.LazyFrame({"a": [math.nan, 1.0, math.inf], "b": [-math.nan] * 3})
    a, b = pl.col("a"), pl.col("b")
    result = assert_matches(frame.select(equal=a == b, less=a < b, literal=a < math.nan))
    assert result.rows() == [(True, False, False), (False, True, True), (False, True, True)]


def test_literals_of_every_type():
    kolkata = ZoneInfo("Asia/Kolkata")
    literals = [
        (pl.Boolean(), True),
        (pl.Int8(), 1000),
        (pl.UInt64(), 2**64 - 1),
        (pl.Int128(), -(2**127)),
        (pl.Float32(), 0.1),
        (pl.Float64(), math.nan),
        (pl.Decimal(15, 2), Decimal("1.255")),
        (pl.Decimal(38, 0), Decimal(10**38 - 1)),
        (pl.Date(), dt.date(1969, 12, 31)),
        (pl.Date(), dt.datetime(1970, 1, 1, 12)),
        (pl.Time(), dt.time(0, 0, 0, 1001)),
        (pl.Datetime("ms"), dt.datetime(1969, 12, 31, 23, 59, 58, 500_000)),
        (pl.Datetime("us", "UTC"), dt.datetime(1970, 1, 2, tzinfo=dt.UTC)),
        (pl.Datetime("us", "Asia/Kolkata"), dt.datetime(1970, 1, 2, 5, 30, tzinfo=kolkata)),
        (pl.Duration("ns"), pl.duration(nanoseconds=1500)),
        (pl.String(), "twelve bytes!"),
        (pl.String(), '"); é\0'),
        (pl.Binary(), b"\x80\0"),
    ]
    assert_cases(
        Case(lambda a, f=f, x=x: f(a, x), t) for t, x in literals for f in [op.eq, op.lt, op.ge]
    )


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Kolkata"])
def test_literals_keep_their_nanoseconds(zone):
    dtype = pl.Datetime("ns", zone)
    frame = pl.LazyFrame({"a": series([999, 1000, 1001, 1499, 1500, 1999, 2000], dtype)})
    microsecond = pl.Series([1]).cast(pl.Datetime("us", zone)).item()
    for compare in COMPARISONS:
        for bound in [microsecond, pl.lit(1500).cast(dtype)]:
            query = frame.select(compare(pl.col("a"), bound))
            assert_matches(query, configurations=["default"])
    times = frame.select(pl.col("a").to_physical().cast(pl.Time))
    assert assert_matches(times.filter(pl.col("a") == pl.lit(1499).cast(pl.Time))).height == 1


def test_literals_that_polars_cannot_show_exactly_fall_back():
    first, second = (pl.col("a") == pl.lit(x).cast(pl.Datetime("ns")) for x in [1500, 1501])
    frame = pl.LazyFrame({"a": edge_values(pl.Datetime("ns")), "b": edge_values(pl.Duration("ns"))})
    assert_falls_back(frame.select(first, b=second), "nanoseconds")
    spans = pl.Series([1500]).cast(pl.Duration("ns")).implode()[0]
    assert_falls_back(frame.select(pl.col("b").is_in(spans)), "nanoseconds")
    days = pl.LazyFrame({"a": edge_values(pl.Date())})
    assert_falls_back(days.select(pl.col("a") < pl.lit(10**7).cast(pl.Date)), "does not show")


def test_is_between():
    types = [pl.Int16(), pl.Float64(), pl.Decimal(15, 2), pl.Date(), pl.String()]
    cases = []
    for closed in ["both", "left", "right", "none"]:
        for t in types:
            bounds = edge_values(t).tail(5)
            cases.append(Case(lambda a, b, c, x=closed: a.is_between(b, c, x), t, bounds, bounds))
        cases += [Case(lambda a, x=closed: a.is_between(1, 2.5, x), t) for t in types[:3]]
    assert_cases(cases)


def test_is_in():
    cases = []
    for seed, t in enumerate(ALL_TYPES):
        items = draw(t, seed % 9, seed).implode()
        cases += [Case(lambda a, x=items, n=n: a.is_in(x, nulls_equal=n), t) for n in [False, True]]
    lists = [
        (pl.Int8(), [7, 1000, None]),
        (pl.Int64(), list(range(-1000, 1000, 7))),
        (pl.Int64(), []),
        (pl.Float64(), [math.nan, -0.0, 0.5, math.nan]),
        (pl.String(), ["", "twelve bytes!", "é", None]),
        (pl.Decimal(15, 2), [1, 128]),
        (pl.Date(), [dt.date(1970, 1, 2)]),
        (pl.Datetime("us"), [dt.datetime(1970, 1, 2)]),
        (pl.Duration("us"), [dt.timedelta(days=1)]),
    ]
    for t, items in lists:
        cases += [Case(lambda a, x=items, n=n: a.is_in(x, nulls_equal=n), t) for n in [False, True]]
    assert_cases(cases)


def test_null_and_float_tests():
    e = pl.Expr
    cases = [Case(f, t) for f in [e.is_null, e.is_not_null] for t in [pl.Null(), *ALL_TYPES[::4]]]
    tests = [e.is_nan, e.is_not_nan, e.is_finite, e.is_infinite]
    assert_cases(cases + [Case(f, t) for f in tests for t in [*FLOATS, pl.Int32()]])
