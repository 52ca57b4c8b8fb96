"""Roots, powers, logarithms, trigonometry, signs and bits."""

import polars as pl
import pytest

from headrace._translate.registry import POLARS_RELEASE
from support.cases import Case, assert_cases
from support.data import FLOATS, edge_values
from support.differential import assert_matches
from support.engines import POLARS_2

TRANSCENDENTAL = [
    *("cbrt", "exp", "log", "log10", "log1p", "sin", "cos", "tan", "cot", "arcsin", "arccos"),
    *("arctan", "sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh", "erf", "erfc"),
]
EVERYDAY = pl.Series([None, -7.5, -1.0, -0.3, -0.0, 0.0, 1e-9, 0.5, 1.0, 2.0, 10.0, 80.0, 1e15])
INTEGERS = [pl.Int8(), pl.UInt16(), pl.Int64(), pl.UInt64(), pl.Int128()]


def test_transcendental_functions():
    unusual = pl.Series([float("nan"), float("inf"), float("-inf")])
    operands = [pl.concat([EVERYDAY, unusual]).cast(t) for t in FLOATS] + [pl.Int8()]
    forms = [getattr(pl.Expr, name) for name in TRANSCENDENTAL if hasattr(pl.Expr, name)]
    cases = [Case(form, x, approximate=True) for form in forms for x in operands]
    for form in (pl.Expr.log, pl.arctan2, pl.Expr.pow):
        cases += [Case(form, x, x, approximate=True) for x in operands[:2]]
    assert_cases(cases)


def test_exact_functions():
    forms = [pl.Expr.sqrt, pl.Expr.sign, pl.Expr.degrees, pl.Expr.radians]
    cases = [Case(form, t) for form in forms for t in [*FLOATS, pl.Int32(), pl.UInt8()]]
    cases += [Case(lambda a, n=n: a.pow(n), t) for n in (0.5, 1, 2, 7) for t in FLOATS]
    cases += [Case(pl.Expr.pow, t, pl.Series([None, 0, 1, 2, 11, 200])) for t in INTEGERS]
    types = [*FLOATS, *(INTEGERS if POLARS_RELEASE >= (2, 2) else [])]
    cases += [Case(lambda a, n=n: a.round_sig_figs(n), t) for n in (1, 3) for t in types]
    if POLARS_2:
        cases += [Case(form, pl.Decimal(9, 9)) for form in forms[:2]]
    assert_cases([*cases, Case(pl.Expr.pow, pl.Series([2]), pl.Series([-1, 3]))])


def test_logarithms_and_powers_of_round_numbers_have_polars_bits():
    frame = pl.LazyFrame({"n": range(-22, 23)}).with_columns(pl.col("n").cast(pl.Float64))
    tens, twos, threes = (pl.lit(base).pow("n") for base in (10.0, 2.0, 3.0))
    assert_matches(
        frame.select(tens=tens, twos=twos, threes=threes, a=tens.log10(), b=twos.log(2)),
        configurations=["default"],
    )


def test_bits():
    places = ["count", "leading", "trailing"]
    forms = [getattr(pl.Expr, f"bitwise_{p}_{bits}") for p in places for bits in ("ones", "zeros")]
    cases = [Case(form, t) for form in forms for t in [pl.Boolean(), *INTEGERS]]
    cases.append(Case(lambda a: a.reinterpret(signed=False), pl.Int64()))
    cases.append(Case(lambda a: a.reinterpret(dtype=pl.Float32), pl.UInt32()))
    assert_cases(cases)


def test_is_close():
    near = pl.Series([1.0, 1.0 + 1e-10, 1.05, 1.2, -1.0, 0.0, 1e-12])
    options = [{}, {"nans_equal": True}, {"abs_tol": 0.1}, {"rel_tol": 0.1}]
    pairs = [(near, near), (pl.Float64(), pl.Float64()), (pl.Int8(), edge_values(pl.Float32()))]
    assert_cases(Case(lambda a, b, o=o: a.is_close(b, **o), *x) for o in options for x in pairs)


@pytest.mark.parametrize("ignore_nulls", [True, False])
def test_horizontal_sums_and_means(ignore_nulls):
    def total(*columns):
        return pl.sum_horizontal(*columns, ignore_nulls=ignore_nulls)

    def mean(*columns):
        return pl.mean_horizontal(*columns, ignore_nulls=ignore_nulls)

    few = pl.Series([None, -3, 0, 120], dtype=pl.Int8)
    mixes = [
        *([pl.Float64()] * 2, [pl.Boolean()] * 2, [pl.Int64(), pl.Float32()], [pl.Float32()]),
        *([few, few, few], [few, pl.Boolean(), few.cast(pl.Float32)]),
    ]
    cases = [Case(form, *mix) for form in [total, mean][: 1 + POLARS_2] for mix in mixes]
    assert_cases([*cases, *(Case(total, t, t) for t in [pl.Decimal(38, 2), pl.Duration("ms")])])


def test_horizontal_extremes():
    floats = pl.Series([None, float("nan"), float("-inf"), -1.5, 0.0, 2.0])
    types = [floats, pl.Int16(), pl.Boolean(), pl.String(), pl.Date(), pl.Decimal(15, 2)]
    mixes = [*([t, t] for t in types), [floats, pl.Series([None, 1, -2]), floats]]
    assert_cases(Case(f, *mix) for f in (pl.min_horizontal, pl.max_horizontal) for mix in mixes)


@pytest.mark.skipif(not POLARS_2, reason="Polars 1 has no operators of its own for SQL")
def test_sql_arithmetic():
    def sql(text):
        return lambda a, b: pl.sql_expr(f'"{a.meta.output_name()}" {text} "{b.meta.output_name()}"')

    types = [pl.Int8(), pl.UInt32(), pl.Float64()]
    cases = [Case(sql(symbol), t, t) for symbol in ("//", "%") for t in types]
    money = pl.Decimal(15, 2), pl.Decimal(9, 4)
    assert_cases([*cases, *(Case(sql(symbol), *money) for symbol in "*/")])
