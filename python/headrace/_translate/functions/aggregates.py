"""Aggregates, composed of the engine's few primitives and row functions on their results."""

from __future__ import annotations

import math
from dataclasses import replace

import polars as pl

from headrace._translate.dtypes import (
    BOOLEAN,
    DATE,
    FLOAT64,
    INT64,
    MOST_DIGITS,
    NARROW_DIGITS,
    SECONDS_IN_DAY,
    integer_range,
    is_float,
    is_number,
    precision,
    scale,
)
from headrace._translate.functions.casts import WRAPPING, cast
from headrace._translate.registry import Site, translates
from headrace._translate.value import (
    Failure,
    Value,
    aggregate,
    as_rows,
    call,
    choose,
    fill_null,
    literal,
    only_if,
    predicate,
    settled,
    where_exists,
)

_SUM_OVERFLOW = Failure("compute", "overflow in decimal addition in sum")


@translates({"Len": "pl.len"}, "all")
def _len(site: Site) -> Value:
    return aggregate("len", site.result)


@translates({"Agg.count": "count, len"}, "all")
def _count(site: Site, include_nulls: bool, value: Value) -> Value:
    value = as_rows(value)
    if value.op == "unique" and value.exists is None:
        (value,) = value.arguments
        if not include_nulls:
            value = replace(value, exists=where_exists(predicate("is_not_null", value)))
        return _n_unique(site, None, value)
    if include_nulls and not value.fallible and value.exists is None:
        return replace(aggregate("len", site.result), rows=value.rows)
    return _reduce(
        site, "count", site.result, predicate("is_null", value) if include_nulls else value
    )


@translates({"null_count": "null_count"}, "all")
def _null_count(site: Site, value: Value) -> Value:
    return _reduce(site, "sum", site.result, predicate("is_null", value))


@translates({"BooleanFunction.HasNulls": "has_nulls"}, "all")
def _has_nulls(site: Site, value: Value) -> Value:
    return _any_true(site, predicate("is_null", value))


@translates({"BooleanFunction.IsEmpty": "is_empty"}, "all")
def _is_empty(site: Site, ignore_nulls: bool, value: Value) -> Value:
    counted = value if ignore_nulls else predicate("is_null", value)
    return predicate("invert", _has_values(site, counted))


@translates({"Agg.sum": "sum"}, "Boolean, integers, floats, Decimal, Duration")
def _sum(site: Site, null_on_empty: bool | None, value: Value) -> Value:
    dtype = value.dtype
    site.expect(is_number(dtype) or isinstance(dtype, pl.Boolean | pl.Decimal | pl.Duration), value)
    can_overflow = isinstance(dtype, pl.Decimal) and precision(dtype) > NARROW_DIGITS
    total = _reduce(site, "sum", site.result, value, _SUM_OVERFLOW if can_overflow else None)
    return only_if(total, _has_values(site, value)) if null_on_empty else total


@translates({"Agg.mean": "mean"}, "Boolean, integers, floats, Decimal, temporal types")
def _mean(site: Site, options: None, value: Value) -> Value:
    dtype = value.dtype
    site.expect(dtype.is_numeric() or dtype.is_temporal() or dtype == BOOLEAN, value)
    count = cast(_reduce(site, "count", INT64, value), FLOAT64)
    mean = call("divide", FLOAT64, _sum_as_float(site, value), count)
    if dtype == DATE:
        mean = call("multiply", FLOAT64, mean, literal(SECONDS_IN_DAY * 1e6, FLOAT64))
    return cast(only_if(mean, _has_values(site, value)), site.result, WRAPPING)


@translates({"Agg.min": "min, nan_min", "Agg.max": "max, nan_max"}, "all")
def _extreme(site: Site, propagate_nans: bool, value: Value) -> Value:
    extreme = _reduce(site, site.name.removeprefix("Agg."), value.dtype, value)
    if not propagate_nans or not is_float(value.dtype):
        return extreme
    has_nan = _any_true(site, predicate("is_nan", value))
    return choose(has_nan, literal(math.nan, value.dtype), extreme)


@translates({"Agg.first": "first", "Agg.last": "last"}, "all")
def _first_or_last(site: Site, options: None, value: Value) -> Value:
    return _reduce(site, site.name.removeprefix("Agg."), value.dtype, settled(value))


@translates({"Agg.n_unique": "n_unique"}, "all")
def _n_unique(site: Site, options: None, value: Value) -> Value:
    if value.exists is None:
        return _reduce(site, "n_unique", site.result, value)
    counted = only_if(literal(True, BOOLEAN), value.exists)
    return aggregate("n_unique", site.result, where_exists(value), counted)


@translates({"BooleanFunction.Any": "any"}, "Boolean")
def _any(site: Site, ignore_nulls: bool, value: Value) -> Value:
    site.expect(value.dtype == BOOLEAN, value)
    found = _any_true(site, value)
    if ignore_nulls:
        return found
    return only_if(found, predicate("either", found, predicate("invert", _has_nulls(site, value))))


@translates({"BooleanFunction.All": "all"}, "Boolean")
def _all(site: Site, ignore_nulls: bool, value: Value) -> Value:
    site.expect(value.dtype == BOOLEAN, value)
    return predicate("invert", _any(site, ignore_nulls, predicate("invert", value)))


def _reduce(
    site: Site, function: str, dtype: pl.DataType, value: Value, failure: Failure | None = None
) -> Value:
    return aggregate(function, dtype, where_exists(value), failure=failure)


def _has_values(site: Site, value: Value) -> Value:
    return predicate("is_nonzero", _reduce(site, "count", INT64, value))


def _any_true(site: Site, value: Value) -> Value:
    return fill_null(_reduce(site, "max", BOOLEAN, value), literal(False, BOOLEAN))


def _sum_as_float(site: Site, value: Value) -> Value:
    """Sums exactly where that cannot overflow, which a sum of the same column then shares."""
    dtype = value.dtype
    if isinstance(dtype, pl.Decimal) and precision(dtype) <= NARROW_DIGITS:
        total = _reduce(site, "sum", pl.Decimal(MOST_DIGITS, scale(dtype)), value)
    elif is_float(dtype):
        total = _reduce(site, "sum", FLOAT64, value)
    elif integer_range(dtype).stop <= 2**16:
        total = _reduce(site, "sum", INT64, value)
    else:
        total = _reduce(site, "sum", FLOAT64, cast(value, FLOAT64))
    return cast(total, FLOAT64)
