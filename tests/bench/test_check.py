import math
from decimal import Decimal

import polars as pl
import pytest

from headrace._bench.check import ROUNDED_PRODUCTS, find_difference, find_fault
from headrace._bench.database import Database
from headrace._bench.queries import Query

SCORES = pl.DataFrame({"id": range(6), "score": [9, 7, 7, 5, 5, 1], "name": list("abcdef")})
BEST_FOUR = Query(lambda db: db.scan("").sort("score", descending=True), ("-score",), ("id",), 4)


def fault(result):
    return find_fault(BEST_FOUR, Database(lambda _: SCORES.lazy(), 1), result, SCORES.head(4))


def test_only_floats_get_a_tolerance():
    answer = pl.DataFrame({"key": [1, 2**60], "cents": [Decimal(10**15), None], "mean": [1e9, 1.0]})
    assert find_difference(answer.with_columns(pl.col("mean") * (1 + 1e-12)), answer) is None
    for wrong in (
        answer.reverse(),
        answer.head(1),
        answer.with_columns(pl.col("mean") * (1 + 1e-7)),
        answer.with_columns(mean=pl.Series([1e9, None])),
        answer.with_columns(mean=pl.Series([1e9, math.nan])),
        answer.with_columns(mean=pl.Series([1e9, math.inf])),
        answer.with_columns(key=pl.Series([1, 2**60 + 1])),
        answer.with_columns(cents=pl.Series([Decimal(10**15 + 1), None])),
        answer.cast({"key": pl.UInt64}),
    ):
        assert find_difference(wrong, answer)
        assert find_difference(answer, wrong)


def test_rounding_excuses_cents_of_money_and_nothing_else():
    answer = pl.DataFrame({"count": [10**9], "money": [Decimal("5.00")], "share": [0.03]})
    for name, error, is_wrong in [
        ("money", Decimal("0.01"), False),
        ("money", Decimal("0.05"), True),
        ("share", 0.001, True),
        ("count", 1, True),
    ]:
        result = answer.with_columns(pl.col(name) + error)
        assert bool(find_difference(result, answer, ROUNDED_PRODUCTS)) == is_wrong


@pytest.mark.parametrize("rows", [[0, 1, 2, 3], [0, 2, 1, 3], [0, 2, 1, 4]])
def test_ties_may_fall_either_way(rows):
    assert fault(SCORES[rows]) is None


@pytest.mark.parametrize(
    "rows", [[1, 0, 2, 3], [0, 1, 1, 3], [0, 1, 1, 4], [0, 1, 2, 5], [0, 1, 2]]
)
def test_ties_excuse_no_wrong_choice_of_rows(rows):
    assert fault(SCORES[rows])


@pytest.mark.parametrize("last", [(3, 5, "e"), (4, 5, "d"), (5, 5, "f"), (6, 5, "g")])
def test_ties_excuse_no_wrong_value(last):
    assert fault(pl.DataFrame([*SCORES.head(3).rows(), last], SCORES.schema, orient="row"))
