"""Columns that are made of a few numbers."""

from __future__ import annotations

import polars as pl

from headrace._translate.dtypes import INT64, UINT64
from headrace._translate.functions.casts import NON_STRICT, STRICT, WRAPPING, cast
from headrace._translate.registry import Site, translates
from headrace._translate.step import Refusal
from headrace._translate.value import Level, Value, identity, on_rows
from headrace._translate.windows import constant, integer, position


def _counted_rows(count: Value) -> Value | None:
    """A column on the rows whose number `count` is, if it is such a number."""
    inner = count
    while inner.op == "call":
        inner = inner.arguments[0]
    if (inner.op, inner.function) != ("aggregate", "len"):
        return None
    if count.dtype not in (inner.dtype, INT64, UINT64):
        return None
    casts = (cast(inner, count.dtype, mode) for mode in (STRICT, NON_STRICT, WRAPPING))
    return on_rows(integer(0), inner.rows) if identity(count) in map(identity, casts) else None


@translates({"RangeFunction.IntRange": "pl.int_range, pl.row_index"}, "integers")
def _int_range(site: Site, stride: int, dtype: pl.DataType, start: Value, end: Value) -> Value:
    rows = _counted_rows(end)
    if rows is None or constant(start) != 0 or stride != 1:
        raise Refusal("int_range is supported only from 0 to the number of rows")
    return cast(position(rows), site.result, WRAPPING)


@translates({"repeat": "pl.repeat"}, "all")
def _repeat(site: Site, value: Value, times: Value) -> Value:
    rows = _counted_rows(times)
    if value.level == Level.ROW or rows is None:
        raise Refusal("repeat is supported only for one value and the number of rows")
    return on_rows(value, rows.rows)
