"""Joins on inequalities and other conditions, and `validate`."""

import itertools
import operator as op
from decimal import Decimal

import polars as pl
import pytest
from polars.exceptions import ComputeError

from headrace._translate.validation import MAX_SERIALISED_BYTES
from support.data import draw, label
from support.differential import (
    assert_fails_alike,
    assert_falls_back,
    assert_matches,
    assert_same_frame,
)
from support.engines import make_engine

a, b, x, y = map(pl.col, "abxy")
VALUES = pl.Series([None, *range(12)])
LEFT = pl.LazyFrame({"a": draw(VALUES, 90, 1), "b": draw(VALUES, 90, 2), "row": range(90)})
RIGHT = pl.LazyFrame({"x": draw(VALUES, 25, 3), "y": draw(VALUES, 25, 4), "row": range(25)})

CONDITIONS = {
    **{compare.__name__: [compare(a, x)] for compare in (op.lt, op.le, op.gt, op.ge, op.ne)},
    "two": [a < x, b >= y],
    "two, reversed": [x <= a, b > y],
    "three": [a <= x, b < y, a > y],
    "band": [a.is_between(x, y)],
    "equal and less": [a == x, b < y],
    "equal or both null": [a.eq_missing(x), b != y],
    "either": [(a == x) | (b == y)],
    "expressions": [a + 1 < x * 2],
    "on both sides": [a + x < pl.col("row_2")],
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_join_where(condition):
    for left, right in [(LEFT, RIGHT), (RIGHT, LEFT), (LEFT.clear(), RIGHT)]:
        assert_matches(left.join_where(right, *CONDITIONS[condition], suffix="_2"), ordered=False)


@pytest.mark.parametrize(
    "dtype", [pl.Float64(), pl.String(), pl.UInt64(), pl.Date(), pl.Decimal(38, 20)], ids=label
)
def test_types_in_inequalities(dtype):
    left = pl.LazyFrame({"a": draw(dtype, 40, 1), "b": draw(dtype, 40, 2), "row": range(40)})
    right = pl.LazyFrame({"x": draw(dtype, 30, 3), "y": draw(dtype, 30, 4), "row": range(30)})
    assert_matches(left.join_where(right, a <= x, b > y).select("^row.*$"), ordered=False)


@pytest.mark.parametrize("closed", ["both", "left", "right", "none"])
def test_a_band_join_makes_only_the_pairs_in_the_band(closed, engine):
    points = pl.LazyFrame({"a": [None, *range(0, 3000, 2)]})
    bands = pl.LazyFrame({"x": [None, 5, 9, *range(500)], "y": [7, None, 3, *range(4, 504)]})
    inside = a >= x if closed in ("both", "left") else a > x
    inside &= a <= y if closed in ("both", "right") else a < y
    for query in (points.join_where(bands, inside), bands.join_where(points, inside)):
        assert_matches(query, ordered=False)
        rows = query.collect(engine=engine).height
        assert [step.rows_out for step in engine.last_report.operators if step.name == "join"] == [
            rows
        ]


def test_a_key_that_is_coalesced_twice_falls_back():
    left, right = pl.LazyFrame({"k": [1]}), pl.LazyFrame({"k": [None, 1], "j": [2, 1]})
    query = left.join(right, left_on=["k", "k"], right_on=["k", "j"], how="full", coalesce=True)
    assert_falls_back(query, "coalesced twice", ordered=False)


def test_decimals_of_different_scales_in_an_inequality():
    left = pl.LazyFrame({"a": [Decimal("1.5"), Decimal("1.6"), None]})
    right = pl.LazyFrame({"x": [Decimal("1.55"), Decimal("1.50")]})
    assert_matches(left.join_where(right, a <= x), ordered=False)


@pytest.mark.parametrize("order", ["left_right", "right_left"])
def test_a_filter_after_a_join_keeps_its_order_and_precedes_a_slice(order):
    crossed = LEFT.join(RIGHT, how="cross", maintain_order=order)
    matched = LEFT.join(RIGHT, left_on=a, right_on=x, maintain_order=order)
    for query in (crossed, matched):
        assert_matches(query.filter(b < y))
        assert_matches(query.filter(b != y).slice(3, 40))
        assert_matches(query.slice(3, 40).filter(b != y))


@pytest.mark.parametrize(
    ("how", "condition"),
    [("left", "lt"), ("right", "two"), ("left", "ne"), ("left", "equal and less")],
)
def test_an_outer_join_where_falls_back(how, condition):
    query = LEFT.join_where(RIGHT, *CONDITIONS[condition], how=how)
    assert_falls_back(query, "a condition other than equal keys", ordered=False)


KEYS = {"unique": [1, 2, 3], "repeated": [1, 9, 9, 3], "two nulls": [None, 1, None, 4, 5]}


def keyed(keys, name="k"):
    return pl.LazyFrame({name: pl.Series(keys, dtype=pl.Int64), f"{name}2": [0] * len(keys)})


@pytest.mark.parametrize("how", ["inner", "left", "full"])
@pytest.mark.parametrize("rule", ["1:1", "1:m", "m:1"])
@pytest.mark.parametrize("on", [["k"], ["k", "k2"]], ids=len)
def test_validate(how, rule, on):
    for names, nulls_equal in itertools.product(itertools.product(KEYS, KEYS), (False, True)):
        left, right = (keyed(KEYS[name]) for name in names)
        query = left.join(right, on, how, validate=rule, nulls_equal=nulls_equal)
        checked = [name for name, end in zip(names, rule[::2], strict=True) if end == "1"]
        if how == "full" and "two nulls" in checked and not nulls_equal:
            continue
        if "repeated" in checked or ("two nulls" in checked and nulls_equal):
            assert_fails_alike(query, configurations=["default"])
        else:
            assert_matches(query, ordered=False, configurations=["default"])


def test_polars_settles_whether_null_keys_break_validate_in_a_full_join():
    nulls, shorter, longer = keyed(KEYS["two nulls"]), keyed([1]), keyed(range(9))
    assert_falls_back(nulls.join(shorter, "k", "full", validate="1:m"), "null", ordered=False)
    with pytest.raises(ComputeError, match="1:m"):
        nulls.join(longer, "k", "full", validate="1:m").collect(
            engine=make_engine(fallback_mode="silent")
        )


def test_polars_settles_a_validated_full_join_that_becomes_a_right_join():
    left, right = keyed([1, 2]), keyed([2, 3]).with_columns(wanted=pl.col("k") * 2)
    query = left.join(right, "k", "full", validate="m:1").filter(pl.col("wanted") > 0)
    assert_falls_back(query, "into a right join", ordered=False)


def test_validate_holds_only_for_its_own_join():
    facts = pl.LazyFrame({"i": [1, 1, 3, 9], "j": [9, 9, 1, 3]})
    unique, repeated = keyed(KEYS["unique"], "i"), keyed(KEYS["repeated"], "j")
    assert_matches(facts.join(unique, "i", validate="m:1").join(repeated, "j"), ordered=False)
    assert_fails_alike(facts.join(unique, "i").join(repeated, "j", validate="m:1"))


def test_polars_settles_which_of_two_joins_on_one_key_validates():
    unique, repeated = keyed(KEYS["unique"]), keyed(KEYS["repeated"])
    checked = repeated.join(unique, "k", validate="m:1")
    assert_matches(checked.join(unique, "k", suffix="_"), ordered=False)
    assert_falls_back(checked.join(repeated, "k", suffix="_"), "validate", ordered=False)
    broken = repeated.join(unique, "k").join(repeated, "k", suffix="_", validate="m:1")
    with pytest.raises(ComputeError, match="m:1"):
        broken.collect(engine=make_engine(fallback_mode="silent"))


def test_validate_is_seen_in_expression_keys_and_in_partial_plans():
    query = keyed([1, 2]).join(keyed([2, 3]), pl.col("k") // 2, validate="m:1")
    assert_fails_alike(query)
    with pytest.raises(ComputeError, match="m:1"):
        query.select(pl.col("k").rank("random", seed=0)).collect(
            engine=make_engine(fallback_mode="silent")
        )


def test_large_frames_are_never_serialised():
    large = pl.select(k=pl.int_range(MAX_SERIALISED_BYTES // 8 + 1)).lazy()
    small = keyed([5, 6])
    assert_falls_back(large.join(small, "k", validate="m:1"), "would copy", ordered=False)
    query = large.join(small, "k")
    assert_same_frame(query.collect(engine=make_engine()), query.collect(), ordered=False)
