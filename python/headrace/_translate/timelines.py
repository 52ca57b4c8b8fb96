"""The index column of windows in time, and each row's own window on it."""

from __future__ import annotations

from dataclasses import replace

import polars as pl

from headrace._translate.calendar import shifted_by
from headrace._translate.dtypes import BOOLEAN, DATE, INT32, INT64, UINT64, is_integer
from headrace._translate.formulas import all_of, at_least, at_most, below, present, unless
from headrace._translate.functions.casts import cast
from headrace._translate.spans import Span
from headrace._translate.step import Refusal, View
from headrace._translate.value import Value, literal, only_if, require, retype
from headrace._translate.windows import Bounds, running, shifted
from headrace._translate.zones import zone_of

_TRUE = literal(True, BOOLEAN)


def closed_ends(closed: str) -> tuple[bool, bool]:
    if closed not in ("left", "right", "both", "none"):
        raise Refusal(f"closed={closed!r} is not known")
    return closed in ("left", "both"), closed in ("right", "both")


def as_moment(index: Value, *spans: Span) -> Value:
    """The Datetime that Polars computes windows on. Integers count as nanoseconds."""
    counts = index.dtype in (INT32, INT64, pl.UInt32, UINT64)
    if not counts and not isinstance(index.dtype, pl.Date | pl.Datetime):
        raise Refusal(f"an index of type {index.dtype} is not supported")
    if any(span.counts_indices != counts and (any(span.parts) or not counts) for span in spans):
        raise Refusal("a duration's unit does not go with the type of the index")
    if isinstance(index.dtype, pl.Datetime):
        return index
    moment = retype(cast(index, INT64), pl.Datetime("ns")) if counts else cast(index, pl.Datetime())
    return require(index, moment, "unsupported", "an index is out of range")


def from_moment(moment: Value, dtype: pl.DataType) -> Value:
    """Undoes `as_moment`."""
    if is_integer(dtype):
        return cast(retype(moment, INT64), dtype)
    return cast(moment, dtype) if dtype == DATE else moment


def expect_positive(span: Span, name: str) -> None:
    if span.negative or not any(span.parts):
        raise Refusal(f"`{name}` is not positive")


def checked_index(moment: Value, operation: str, kind: str) -> Value:
    """Fails at a null, and with an error of that kind unless each group ascends, nulls first."""
    before = shifted(moment, 1)
    message = f"null values in `{operation}` not supported, fill nulls"
    moment = require(unless(_TRUE, present(before)), moment, "compute", message)
    message = f"argument in operation '{operation}' is not sorted, please sort it first"
    return require(before, unless(moment, below(moment, before)), kind, message)


def rolling_bounds(index: Value, options: View, unsorted: str) -> Bounds:
    """Of `rolling`, whose index must ascend or else gives an error of that kind."""
    period, offset = Span(*options.period), Span(*options.offset)
    moment = checked_index(as_moment(index, period, offset), "rolling", unsorted)
    return window_around(moment, period, offset, options.closed_window)


def window_around(moment: Value, period: Span, offset: Span, closed: str) -> Bounds:
    """For moments that ascend. As in Polars, a bound never goes back, though a calendar's may."""
    expect_positive(period, "period")
    lower = shifted_by(moment, offset)
    is_behind = replace(-offset, counts_indices=False) == replace(period, counts_indices=False)
    upper = moment if is_behind else shifted_by(lower, period)
    has_moved = (at_most if offset.negative else at_least)(lower, moment)
    fitting = only_if(lower, all_of(has_moved, at_most(lower, upper)))
    lower = require(moment, fitting, "unsupported", "a window's bound is out of range")
    zone = zone_of(moment.dtype)
    if not (period.is_fixed(zone) and offset.is_fixed(zone)):
        lower, upper = running("max", lower), upper if is_behind else running("max", upper)
    return Bounds(moment, lower, upper, closed_ends(closed))
