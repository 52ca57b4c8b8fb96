"""round, truncate, floor, ceil and clip."""

import datetime as dt

import polars as pl
import pytest

from support.cases import Case, assert_cases
from support.data import FLOATS, edge_values


@pytest.mark.parametrize(
    "types",
    [[*FLOATS, pl.Int16()], [pl.Decimal(15, 2), pl.Decimal(38, 20), pl.Decimal(9, 9)]],
    ids=["numbers", "decimals"],
)
def test_rounding(types):
    forms = [pl.Expr.floor, pl.Expr.ceil]
    for decimals in [0, 1, 2, 33]:
        forms += [
            lambda a, n=decimals: a.round(n),
            lambda a, n=decimals: a.round(n, "half_away_from_zero"),
            lambda a, n=decimals: a.truncate(n),
        ]
    assert_cases(Case(form, t) for form in forms for t in types)


def test_clip():
    types = [pl.Int8(), pl.UInt64(), pl.Float64(), pl.Decimal(15, 2), pl.Date(), pl.Duration("ms")]
    cases = [Case(pl.Expr.clip, t, edge_values(t).tail(5), edge_values(t).tail(5)) for t in types]
    for bounds in [(1, 2), (None, 2), (1.5, None), (2, 1)]:
        cases += [Case(lambda a, x=bounds: a.clip(*x), t) for t in types[:4]]
    cases.append(Case(lambda a: a.clip(dt.date(1970, 1, 1)), pl.Date()))
    cases.append(Case(pl.Expr.clip, pl.Series([1, 5], dtype=pl.Int8), pl.Series([3, 700])))
    assert_cases(cases)
