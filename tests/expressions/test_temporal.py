"""Parts of dates and times, and arithmetic on them."""

import datetime as dt
import operator as op

import polars as pl

from support.cases import Case, assert_cases
from support.data import DATETIMES, DURATIONS, series
from support.differential import assert_matches
from support.engines import sample

DATE_PARTS = [
    *["year", "iso_year", "is_leap_year", "quarter", "month", "days_in_month"],
    *["week", "weekday", "day", "ordinal_day", "century", "millennium"],
]
TIME_PARTS = ["hour", "minute", "second", "millisecond", "microsecond", "nanosecond"]


def method(name, *arguments, **keywords):
    return lambda a: getattr(a.dt, name)(*arguments, **keywords)


def test_every_day_of_a_400_year_cycle_and_the_ends_of_the_calendar():
    ends = [end + step for end in [-96_465_292, -719_528, 95_026_236] for step in range(-400, 400)]
    frame = pl.LazyFrame({"a": series([*range(-73_100, 73_100), *ends], pl.Date())})
    query = frame.select(**{part: method(part)(pl.col("a")) for part in DATE_PARTS})
    assert_matches(query, configurations=["default"])


def test_parts():
    cases = [
        Case(method(part), t) for part in [*DATE_PARTS, "date"] for t in [pl.Date(), *DATETIMES]
    ]
    cases += [
        Case(method(part), t) for part in [*TIME_PARTS, "time"] for t in [pl.Time(), *DATETIMES]
    ]
    assert_cases(cases)


def test_units():
    totals = [f"total_{unit}s" for unit in ["day", *TIME_PARTS]]
    cases = [
        Case(method(total, fractional=fractional), t)
        for total in totals
        for fractional in [False, True]
        for t in DURATIONS
    ]
    for unit in ["ms", "us", "ns"]:
        cases += [Case(method("cast_time_unit", unit), t) for t in [*DATETIMES[1::2], DURATIONS[1]]]
        cases += [Case(method("timestamp", unit), t) for t in [pl.Date(), *DATETIMES[1::2]]]
    assert_cases([*cases, Case(method("epoch", "s"), DATETIMES[0])])


def test_arithmetic():
    moments = [pl.Date(), *DATETIMES]
    factors = [pl.Int8(), pl.UInt64(), pl.Float32(), pl.Float64()]
    families = [
        [(f, a, b) for f in [op.add, op.sub] for a in [*moments, *DURATIONS] for b in DURATIONS],
        [(op.add, a, b) for a in DURATIONS for b in moments],
        [(op.sub, a, b) for a in moments[:-1] for b in moments[:-1]],
        [(op.sub, t, t) for t in [pl.Date(), pl.Time(), DATETIMES[-1]]],
        [(f, a, b) for f in [op.mul, op.truediv] for a in DURATIONS for b in factors],
        [(op.mul, a, DURATIONS[0]) for a in factors],
        [(op.truediv, a, b) for a in DURATIONS for b in DURATIONS],
    ]
    cases = [Case(*triple) for family in families for triple in sample(family, 12)]
    cases += [Case(f, DURATIONS[1]) for f in [op.neg, abs, lambda a: a / 49.0, lambda a: a / -7]]
    cases += [Case(lambda a: a - dt.timedelta(hours=1), t) for t in moments]
    assert_cases(cases)
