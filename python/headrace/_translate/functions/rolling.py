"""Sliding windows of a fixed number of rows.

A window of 2n rows is one of n, merged with a shifted copy of itself. So w rows take about
2 log w shifts, no value is ever subtracted again, and a NaN or an infinity stays in its windows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from headrace._translate.dtypes import BOOLEAN, FLOAT64, INT64, is_float, is_number
from headrace._translate.functions.casts import cast
from headrace._translate.registry import Site, translates
from headrace._translate.step import Refusal
from headrace._translate.value import Value, call, choose, fill_null, literal, only_if, predicate
from headrace._translate.windows import integer, shifted, whole

MAX_WINDOW_ROWS = 2**32

# What is known of some rows. All of it is null for none.
_State = tuple[Value, ...]
_Merge = Callable[[_State, _State], _State]


@dataclass(frozen=True)
class _Window:
    behind: int  # With the row itself.
    ahead: int
    min_samples: int

    def fold(self, value: Value, state: _State, merge: _Merge) -> tuple[Value, _State]:
        """How many values each row's window has, or null if too few, and their merged state."""

        def merge_all(a: _State, b: _State) -> _State:
            return (*_sums(a[:1], b[:1]), *merge(a[1:], b[1:]))

        state = (cast(predicate("is_not_null", value), INT64), *state)
        merged = _span(state, merge_all, self.behind, 1)
        if self.ahead:
            merged = merge_all(merged, _moved(_span(state, merge_all, self.ahead, -1), -1))
        enough = predicate("less_equal", integer(self.min_samples), merged[0])
        return only_if(merged[0], enough), merged[1:]


def _window(size: int, min_samples: int, weights: Sequence[float] | None, center: bool) -> _Window:
    if weights is not None:
        raise Refusal("rolling windows with weights are not supported")
    if not 0 < size <= MAX_WINDOW_ROWS or min_samples > size:
        raise Refusal("a rolling window's size is out of range")
    ahead = (size - 1) // 2 if center else 0
    return _Window(size - ahead, ahead, min_samples)


def _moved(state: _State, offset: int) -> _State:
    return tuple(shifted(part, offset) for part in state)


def _span(state: _State, merge: _Merge, rows: int, direction: int) -> _State:
    """Of each row and those before it, or after it if `direction` is negative."""
    merged, covered = state, 1
    for digit in f"{rows:b}"[1:]:
        merged, covered = merge(merged, _moved(merged, direction * covered)), 2 * covered
        if digit == "1":
            merged, covered = merge(merged, _moved(state, direction * covered)), covered + 1
    return merged


def _or_zero(value: Value) -> Value:
    return fill_null(value, literal(0, value.dtype))


def _sums(a: _State, b: _State) -> _State:
    return (call("add", a[0].dtype, _or_zero(a[0]), _or_zero(b[0])),)


def _extremes(least: bool, a: _State, b: _State) -> _State:
    (x,), (y,) = a, b
    wins = predicate("less", y, x) if least else predicate("less", x, y)
    if least and is_float(x.dtype):  # NaN is the greatest number, but wins here too.
        beats_number = predicate("both", wins, predicate("is_not_true", predicate("is_nan", x)))
        wins = predicate("either", predicate("is_nan", y), beats_number)
    return (choose(wins, y, fill_null(x, y)),)


def _float(function: str, a: Value, b: Value) -> Value:
    return call(function, FLOAT64, a, b)


def _moments(a: _State, b: _State) -> _State:
    """Merges counts, means and sums of squared deviations, as Chan, Golub and LeVeque do."""
    (count_a, mean_a, squares_a), (count_b, mean_b, squares_b) = (map(_or_zero, x) for x in (a, b))
    count = _float("add", count_a, count_b)
    share = _or_zero(only_if(_float("divide", count_b, count), predicate("is_nonzero", count)))
    distance = _float("subtract", mean_b, mean_a)
    pull = _float("multiply", distance, share)
    spread = _float("multiply", _float("multiply", distance, count_a), pull)
    squares = _float("add", _float("add", squares_a, squares_b), spread)
    return count, _float("add", mean_a, pull), squares


def _expect_numbers(site: Site, value: Value) -> None:
    site.expect(is_number(value.dtype) or value.dtype == BOOLEAN, value)


@translates(
    {"RollingFunction.Sum": "rolling_sum", "RollingFunction.Mean": "rolling_mean"},
    "Boolean, integers, floats; without weights",
)
def _rolling_sum(
    site: Site, size: int, least: int, weights: None, center: bool, options: None, value: Value
) -> Value:
    _expect_numbers(site, value)
    value = whole(cast(value, FLOAT64 if is_float(site.result) else site.result))
    count, (total,) = _window(size, least, weights, center).fold(value, (value,), _sums)
    if site.name.endswith("Sum"):
        return cast(only_if(_or_zero(total), predicate("is_not_null", count)), site.result)
    mean = _float("divide", total, cast(count, FLOAT64))
    return cast(only_if(mean, predicate("is_nonzero", count)), site.result)


@translates(
    {"RollingFunction.Min": "rolling_min", "RollingFunction.Max": "rolling_max"},
    "Boolean, integers, floats, temporal types; without weights",
)
def _rolling_extreme(
    site: Site, size: int, least: int, weights: None, center: bool, options: None, value: Value
) -> Value:
    if not value.dtype.is_temporal():
        _expect_numbers(site, value)
    value, merge = whole(value), partial(_extremes, site.name.endswith("Min"))
    count, (extreme,) = _window(size, least, weights, center).fold(value, (value,), merge)
    return only_if(extreme, predicate("is_not_null", count))


@translates(
    {"RollingFunction.Var": "rolling_var", "RollingFunction.Std": "rolling_std"},
    "Boolean, integers, floats; without weights",
)
def _rolling_variance(
    site: Site, size: int, least: int, weights: None, center: bool, ddof: tuple[int], value: Value
) -> Value:
    _expect_numbers(site, value)
    value = whole(cast(value, FLOAT64))
    one = only_if(literal(1.0, FLOAT64), predicate("is_not_null", value))
    state = (one, value, _float("subtract", value, value))
    count, (_, _, squares) = _window(size, least, weights, center).fold(value, state, _moments)
    freedom = call("subtract", INT64, count, integer(ddof[0] if ddof else 1))
    variance = _float("divide", squares, cast(freedom, FLOAT64))
    variance = only_if(variance, predicate("less", integer(0), freedom))
    is_deviation = site.name.endswith("Std")
    return cast(
        call("root_of_moment", FLOAT64, variance) if is_deviation else variance, site.result
    )
