"""replace and replace_strict."""

import datetime as dt

import polars as pl
import pytest

from support.cases import Case, assert_cases
from support.data import edge_values
from support.differential import assert_falls_back


def test_replace():
    types = [pl.Int8(), pl.Float64(), pl.String(), pl.Decimal(15, 2), pl.Date(), pl.Boolean()]
    cases = []
    for dtype in types:
        old = edge_values(dtype).unique(maintain_order=True).gather_every(2)
        if dtype == pl.Date:
            old = pl.Series([dt.date(1970, 1, 1), dt.date(1969, 12, 31)])
        for new in (old.reverse(), old.tail(1)):
            cases.append(Case(lambda a, old=old, new=new: a.replace(old, new), dtype))
    for mapping in ({}, {None: 5}, {1: None, 0: 1}, {None: 3, 1: None}):
        cases.append(Case(lambda a, mapping=mapping: a.replace(mapping), pl.Int8()))
    assert_cases(cases)


def test_replace_strict():
    numbers = pl.Series([None, 3, 1, 2, 7])
    words = {1: "one", 2: "a string too long for a view", 3: None}
    forms = [
        lambda a: a.replace_strict(words),
        lambda a: a.replace_strict({**words, None: "nothing"}),
        lambda a: a.replace_strict(words, default="other"),
        lambda a: a.replace_strict([1, 7], 0.5, default=a),
        lambda a: a.replace_strict({1: 10, 2: 20}, default=None, return_dtype=pl.UInt8),
        lambda a: a.replace_strict({1: None}, default=a),
    ]
    cases = [Case(form, numbers) for form in forms]
    text = pl.Series(["b", None, "a", ""])
    cases.append(Case(lambda a: a.replace_strict({"a": True, "b": False, "": None}), text))
    assert_cases(cases)


@pytest.mark.skipif(not hasattr(pl.Expr, "bin_intervals"), reason="this Polars lacks it")
def test_bin_intervals():
    breaks = {pl.Float64(): [-1.0, 0.0, 2.5], pl.Int8(): [0, 1], pl.String(): ["a", "b"]}
    assert_cases(
        Case(lambda a, b=b, c=closed: a.bin_intervals(b, labels=False, right_closed=c), dtype)
        for dtype, b in breaks.items()
        for closed in (False, True)
    )


def test_a_mapping_from_columns_falls_back():
    query = pl.LazyFrame({"a": [1, 2], "b": [2, 1]})
    mapped = pl.col("a").replace(pl.col("a").implode(), pl.col("b").implode())
    assert_falls_back(query.select(mapped), "not a literal list")
