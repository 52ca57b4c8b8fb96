"""Arithmetic on integers and floats, with overflow, zero divisors, NaN and signed zeros."""

import math
import operator as op

import polars as pl
import pytest

from support.cases import Case, assert_cases
from support.data import FLOATS, NUMBERS, draw
from support.differential import assert_matches
from support.engines import sample

OPERATORS = [op.add, op.sub, op.mul, op.truediv, op.floordiv, op.mod]


def test_columns_of_one_type():
    assert_cases(Case(f, t, t) for f in OPERATORS for t in [pl.Boolean(), *NUMBERS])


def test_columns_of_mixed_types():
    types = [pl.Boolean(), *NUMBERS]
    pairs = [(f, a, b) for f in OPERATORS for a in types for b in types if a != b]
    assert_cases(Case(*pair) for pair in [*sample(pairs, 60), (op.add, pl.UInt64(), pl.Int64())])


@pytest.mark.parametrize(
    ("types", "scalars"),
    [
        (FLOATS, [0.0, -0.0, 1.0, -1.0, 49.0, 0.1, math.inf, math.nan, None]),
        ([pl.Int8(), pl.Int64(), pl.UInt32()], [0, -1, 49, 1000, 0.1]),
    ],
    ids=["floats", "integers"],
)
def test_a_scalar_on_either_side(types, scalars):
    """Polars multiplies by a scalar divisor's reciprocal, and does not add a zero scalar."""
    triples = [(f, t, pl.lit(x)) for f in OPERATORS for t in types for x in scalars]
    assert_cases(Case(lambda a, f=f, x=x: f(a, x), t) for f, t, x in triples)
    assert_cases(Case(lambda a, f=f, x=x: f(x, a), t) for f, t, x in sample(triples, 60))


def test_one_value_is_really_divided():
    frame = pl.LazyFrame({"k": [1, 1, 2], "x": [20.0, 29.0, 0.0]})
    x = pl.col("x")
    assert assert_matches(frame.select(x.sum() / 49)).item() == 1.0
    assert assert_matches(frame.select(x.sum()).select(x / 49)).item() == 1.0
    by_group = frame.group_by("k", maintain_order=True).agg(x.sum() / 49)
    assert assert_matches(by_group)["x"][0] == 49 * (1 / 49) != 1.0


def test_sign():
    assert_cases(Case(f, t) for f in [op.neg, abs] for t in NUMBERS)


def test_products_and_sums_are_rounded_apart():
    forms = [
        lambda a, b, c: a * b + c,
        lambda a, b, c: a * b - c,
        lambda a, b, c: c - a * b,
        lambda a, b, c: a * b + 0.0,
        lambda a, b, c: 0.0 - a * b,
    ]
    thirds = pl.Series([1 / 3, -3.0, 1.0, 0.1, -0.0, 0.0, math.inf, None])
    operands = [thirds, thirds.cast(pl.Float32), draw(pl.Int8(), 8), draw(pl.UInt64(), 8)]
    assert_cases(Case(form, x, x, x) for form in forms for x in operands)


@pytest.mark.parametrize("bits", [8, 16, 32])
def test_a_wrapped_result_stays_wrapped_when_it_is_widened(bits):
    dtype, least = getattr(pl, f"Int{bits}"), -(1 << (bits - 1))
    frame = pl.LazyFrame({"a": [least, 5], "b": [-1, 2]}, schema={"a": dtype, "b": dtype})
    a, b = pl.col("a"), pl.col("b")
    results = [-a, a.abs(), a // b, b - (b + a), a * b]
    uses = [x.cast(wide) for x in results for wide in (pl.Int64, pl.Float64)]
    uses += [x < b for x in results]
    assert_matches(frame.select(x.alias(str(n)) for n, x in enumerate(uses)))
