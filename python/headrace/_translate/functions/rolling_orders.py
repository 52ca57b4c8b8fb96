"""Quantiles and ranks in short sliding windows, whose rows a kernel compares as columns."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from headrace._translate.dtypes import FLOAT64, INT64, is_number
from headrace._translate.formulas import minus, plus, times
from headrace._translate.functions.casts import WRAPPING, cast
from headrace._translate.functions.rolling import MAX_LISTED_ROWS, total_of, window_of
from headrace._translate.registry import Site, translates
from headrace._translate.step import Refusal
from headrace._translate.value import (
    Rounding,
    Value,
    call,
    choose,
    fill_null,
    literal,
    only_if,
    predicate,
)
from headrace._translate.windows import integer, whole

_TYPES = f"integers, floats; windows of up to {MAX_LISTED_ROWS} rows, without weights"
_ROUNDINGS = {
    "nearest": Rounding.HALF_AWAY_FROM_ZERO,
    "lower": Rounding.DOWNWARD,
    "higher": Rounding.UPWARD,
}


def _exchanges(count: int) -> Iterator[tuple[int, int]]:
    """Batcher's odd-even merge sort, as the pairs that it puts in order."""
    for merged in (2**level for level in range((count - 1).bit_length())):
        for gap in (merged >> level for level in range(merged.bit_length())):
            for start in range(gap % merged, count - gap, 2 * gap):
                for low in range(start, min(start + gap, count - gap)):
                    if low // (2 * merged) == (low + gap) // (2 * merged):
                        yield low, low + gap


def _ascending(members: Sequence[Value]) -> list[Value]:
    """Nulls come last, as NaN."""
    values = [fill_null(each, literal(math.nan, each.dtype)) for each in members]
    for low, high in _exchanges(len(values)):
        a, b = values[low], values[high]
        swaps = predicate("less", b, a)
        values[low], values[high] = choose(swaps, b, a), choose(swaps, a, b)
    return values


def _rounded(value: Value, mode: Rounding) -> Value:
    return call("round_whole", FLOAT64, value, parameters=(mode,))


def _pick(values: Sequence[Value], index: Value) -> Value:
    picked, index = values[0], cast(index, INT64, WRAPPING)
    for place, value in enumerate(values[1:], 1):
        picked = choose(predicate("equal", index, integer(place)), value, picked)
    return picked


@translates({"RollingFunction.Quantile": "rolling_median, rolling_quantile"}, _TYPES)
def _quantile(
    site: Site,
    size: int,
    least: int,
    weights: None,
    center: bool,
    options: tuple[float, str],
    value: Value,
) -> Value:
    site.expect(is_number(value.dtype), value)
    share, method = options
    if not 0 <= share <= 1 or method not in (*_ROUNDINGS, "linear", "midpoint"):
        raise Refusal(f"the rolling quantile {share} by the method {method} is not supported")
    window, dtype = window_of(size, least, weights, center), site.result
    members = window.members(whole(cast(value, dtype)))
    count, ordered = window.count(members), _ascending(members)
    place = times(cast(minus(count, 1), FLOAT64), literal(share, FLOAT64))
    lower = _rounded(place, _ROUNDINGS.get(method, Rounding.DOWNWARD))
    result = low = _pick(ordered, lower)
    if method not in _ROUNDINGS:
        high = _pick(ordered, _rounded(place, Rounding.UPWARD))
        if method == "midpoint":
            blend = times(plus(low, high), literal(0.5, dtype))
        else:
            part = cast(minus(place, lower), dtype)
            blend = times(part, minus(high, low))
            blend = plus(blend, low)
        result = choose(predicate("equal", place, lower), low, blend)
    return only_if(result, predicate("is_not_null", count))


@translates({"RollingFunction.Rank": "rolling_rank"}, _TYPES + '; "min", "max" or "average"')
def _rank(
    site: Site,
    size: int,
    least: int,
    weights: None,
    center: bool,
    options: tuple[str, int | None],
    value: Value,
) -> Value:
    site.expect(is_number(value.dtype), value)
    method, value = options[0], whole(value)
    if method not in ("min", "max", "average"):
        raise Refusal(f"rolling_rank with the method {method} is not supported")
    window = window_of(size, least, weights, center)
    members = window.members(value)
    below, up_to = (
        total_of(cast(predicate(test, each, value), INT64) for each in members)
        for test in ("less", "less_equal")
    )
    rank = {"min": plus(below, 1), "max": up_to}.get(method)
    if rank is None:
        both = cast(plus(plus(below, 1), up_to), FLOAT64)
        rank = times(both, literal(0.5, FLOAT64))
    has_rank = predicate(
        "is_not_null", only_if(window.count(members), predicate("is_not_null", value))
    )
    return only_if(cast(rank, site.result, WRAPPING), has_rank)
