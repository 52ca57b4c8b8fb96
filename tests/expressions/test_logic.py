"""Three-valued logic, bitwise operations, when/then and filling nulls."""

import operator as op

import polars as pl
import pytest

from support.cases import Case, assert_cases
from support.data import ALL_TYPES, INTEGERS, STORAGE_TYPES, draw, series
from support.differential import assert_fails_alike, assert_matches, assert_same_frame

BOOLEAN = pl.Boolean()


def test_logic_and_bits():
    types = [BOOLEAN, *INTEGERS]
    cases = [Case(f, t, t) for f in [op.and_, op.or_, op.xor] for t in types]
    cases += [Case(op.invert, t) for t in types]
    for f in [op.and_, op.or_, op.xor]:
        cases += [Case(lambda a, f=f, x=x: f(a, pl.lit(x, BOOLEAN)), BOOLEAN) for x in [True, None]]
    for f in [pl.any_horizontal, pl.all_horizontal]:
        cases.append(Case(f, BOOLEAN, BOOLEAN, pl.Int8()))
    assert_cases(cases)


def test_when_then():
    cases = [
        Case(lambda a, b, c: pl.when(a).then(b).otherwise(c), BOOLEAN, t, draw(t, 3))
        for t in ALL_TYPES
    ]
    cases += [
        Case(lambda a, b: pl.when(a).then(b), BOOLEAN, pl.String()),
        Case(lambda a, b: pl.when(a).then(b).otherwise(1.5), BOOLEAN, pl.Int8()),
        Case(lambda a, b: pl.when(a).then(0).otherwise(b), BOOLEAN, pl.Decimal(15, 2)),
        Case(lambda a: pl.when(a).then(pl.lit("more than twelve")).otherwise(pl.lit("")), BOOLEAN),
        Case(lambda a: pl.when(a < 0).then(-1).when(a > 0).then(1).otherwise(0), pl.Float64()),
        Case(lambda a: a.fill_nan(0), pl.Float32()),
    ]
    assert_cases(cases)


def test_fill_null_and_coalesce():
    cases = [Case(pl.Expr.fill_null, t, t) for t in STORAGE_TYPES]
    cases += [Case(lambda a, x=x: a.fill_null(x), pl.Int8()) for x in [1, 1000, 0.5]]
    cases += [
        Case(lambda a, x=x: a.fill_null(strategy=x), t)
        for x in ["zero", "one"]
        for t in [BOOLEAN, pl.UInt8(), pl.Float32(), pl.Decimal(9, 2)]
    ]
    cases.append(Case(pl.coalesce, BOOLEAN, pl.Int8(), pl.Float64()))
    cases.append(Case(lambda a, b: pl.coalesce(a, b, pl.lit("none")), pl.String(), pl.String()))
    assert_cases(cases)


def test_only_the_taken_branch_can_fail():
    frame = pl.LazyFrame({"a": [1, 700, -700, None, 70_000]})
    a = pl.col("a")
    nested = pl.when(a > 0).then(pl.when(a > 127).then(0).otherwise(a.cast(pl.Int8)))
    assert_matches(frame.select(pl.when(a.abs() < 128).then(a.cast(pl.Int8))))
    assert_matches(frame.select(nested))
    assert_fails_alike(frame.select(pl.when(a < 128).then(a.cast(pl.Int8))))
    assert_fails_alike(frame.select(pl.when(a > 0).then(0).otherwise(a.cast(pl.Int8))))
    assert_fails_alike(frame.select(pl.when(a.cast(pl.Int8) > 0).then(0)))


@pytest.mark.parametrize("form", [op.and_, pl.coalesce])
def test_other_operands_are_never_skipped(form):
    frame = pl.LazyFrame({"a": [1, 700]})
    assert_fails_alike(frame.select(form(pl.col("a") < 5, pl.col("a").cast(pl.Int8) > 0)))


def test_a_guarded_decimal_division(engine):
    """Polars 2.2's in-memory engine fails here if the guard passes over a quarter of the rows."""
    money = pl.Decimal(15, 2)
    frame = pl.LazyFrame({"a": series([100] * 8, money), "b": series([300, *[0] * 7], money)})
    query = frame.select(pl.when(pl.col("b") != 0).then(pl.col("a") / pl.col("b")))
    assert_same_frame(query.collect(engine=engine), query.collect(engine="streaming"))


def test_literals_that_the_optimiser_repeats():
    frame = pl.LazyFrame({"a": [1, None, 3]})
    assert_matches(frame.select(pl.col("a") == pl.lit(None), b=pl.repeat("x", pl.len())))
    assert_matches(frame.select(pl.repeat(1.5, pl.len()), pl.col("a").set_sorted()))
