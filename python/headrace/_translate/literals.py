"""Turns the Python objects that Polars' walker gives for literals back into stored values."""

from __future__ import annotations

import datetime as dt
import decimal
import math
from typing import Any

import polars as pl

from headrace._translate.dtypes import (
    encode_nested,
    engine_type,
    fields_of,
    inner_of,
    is_float,
    is_integer,
    is_list,
    physical,
    unit_digits,
)
from headrace._translate.step import Refusal, View
from headrace._translate.value import Level, Rows, Value, leaf, literal
from headrace._translate.zone_tables import agrees

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)
# After this year, Polars leaves a literal's time zone to Python.
_LAST_YEAR_OF_ZONES = 2100


def scalar_literal(value: Any, dtype: pl.DataType, nanoseconds: int = 0) -> Value:
    """`nanoseconds` are those that a Python time or datetime has lost."""
    engine_type(dtype)
    if value is None:
        return literal(None, dtype)
    if isinstance(dtype, pl.Duration) and isinstance(value, int):
        return literal(value, dtype)
    stored = _stored(value, dtype)
    return literal(stored + nanoseconds if nanoseconds else stored, dtype)


def series_literal(value: Any, dtype: pl.DataType, number: int) -> Value:
    """Every group has all of its rows. `number` tells it from the plan's other Series."""
    series = pl.Series._from_pyseries(value)
    engine_type(dtype)
    if series.dtype != dtype:
        raise Refusal("a Series literal is not of the type that Polars' plan states")
    return leaf("series", dtype, Rows("series", options=(number,), series=series))


def list_literal(value: Any, dtype: pl.DataType) -> Value:
    """The list's distinct values, in ascending order."""
    if not isinstance(dtype, pl.List | pl.Array) or not isinstance(dtype.inner, pl.DataType):
        raise Refusal(f"a literal of type {dtype} is not a list")
    inner = dtype.inner
    engine_type(inner)
    if isinstance(value, list):
        if value and _loses_nanoseconds(inner):
            raise Refusal(f"Polars does not show the nanoseconds of a list of {inner}")
        stored = [None if item is None else _stored(item, inner) for item in value]
    elif type(value).__name__ == "PySeries":
        lists = pl.Series._from_pyseries(value)
        if len(lists) != 1 or lists.has_nulls():
            raise Refusal("a Series literal does not hold exactly one list")
        items = lists[0].cast(pl.String) if inner == pl.Categorical else lists[0].to_physical()
        stored = [None if item is None else _stored(item, physical(inner)) for item in items]
    else:
        raise Refusal("a list literal is null")
    present = [item for item in stored if item is not None]
    ascending = sorted({item for item in present if item == item})
    if any(item != item for item in present):
        ascending.append(math.nan)
    has_null = len(present) < len(stored)
    return Value("list", inner, Level.SCALAR, stored=tuple(ascending), has_null=has_null)


def constant_series(view: View) -> pl.Series:
    """The items of a literal list."""
    if type(view).__name__ != "Literal" or not isinstance(view.dtype, pl.List):
        raise Refusal("a mapping is not a literal list")
    if type(view.value).__name__ == "PySeries":
        lists = pl.Series._from_pyseries(view.value)
        if len(lists) == 1 and not lists.has_nulls():
            return lists[0]  # type: ignore[no-any-return]
    elif isinstance(view.value, list) and isinstance(inner := view.dtype.inner, pl.DataType):
        engine_type(inner)
        if not _loses_nanoseconds(inner) and not inner.is_nested():
            return pl.Series(values=view.value, dtype=inner)
    raise Refusal(f"Polars does not show a mapping of type {view.dtype} exactly")


def _loses_nanoseconds(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Datetime | pl.Duration | pl.Time) and unit_digits(dtype) == 9


def _stored(value: Any, dtype: pl.DataType) -> Any:
    match dtype, value:
        case _, list() if is_list(dtype):
            return encode_nested([_stored_item(item, inner_of(dtype)) for item in value], dtype)
        case pl.Struct(), dict():
            fields = fields_of(dtype).items()
            return encode_nested([_stored_item(value[name], each) for name, each in fields], dtype)
        case pl.Boolean(), bool():
            return int(value)
        case _, int() if is_integer(dtype) or dtype == pl.UInt128:
            return value
        case _, float() if is_float(dtype):
            return value
        case pl.String() | pl.Categorical(), str():
            return value.encode()
        case pl.Enum(), str():
            return dtype.categories.index_of(value)
        case pl.Binary(), bytes():
            return value
        case pl.Decimal(scale=scale), decimal.Decimal():
            numerator, denominator = value.as_integer_ratio()
            return numerator * 10**scale // denominator
        case pl.Date(), dt.date():
            return (value - _EPOCH.date()).days
        case pl.Datetime(time_zone=None), dt.datetime():
            return _in_units(value - _EPOCH, dtype)
        case pl.Datetime(time_zone=zone), dt.datetime():
            assert zone is not None
            if zone != "UTC" and value.year <= _LAST_YEAR_OF_ZONES and not agrees(zone, value):
                raise Refusal(f"Polars and Python differ on the offset of {zone} in {value.year}")
            return _in_units(value - _EPOCH.replace(tzinfo=dt.UTC), dtype)
        case pl.Duration(), dt.timedelta():
            return _in_units(value, dtype)
        case pl.Time(), dt.time():
            return _in_units(dt.datetime.combine(_EPOCH, value) - _EPOCH, dtype)
    raise Refusal(f"this literal of type {dtype} is not supported")


def _stored_item(value: Any, dtype: pl.DataType) -> Any:
    if value is not None and _loses_nanoseconds(dtype):
        raise Refusal(f"Polars does not show the nanoseconds of a nested {dtype}")
    return None if value is None else _stored(value, dtype)


def _in_units(span: dt.timedelta, dtype: pl.DataType) -> int:
    units_in_second: int = 10 ** unit_digits(dtype)
    return span // _MICROSECOND * units_in_second // 10**6
