"""Nested values on their way in and out, as literals, and as keys."""

import datetime as dt
import decimal

import polars as pl
import pytest

from headrace._translate.registry import POLARS_RELEASE
from support.data import STORAGE_TYPES
from support.differential import assert_fails_alike, assert_falls_back, assert_matches
from support.engines import make_engine
from support.nested import nested_frame

row = pl.col("row")
PLAIN = [*STORAGE_TYPES, pl.Binary(), pl.Date(), pl.Datetime("ns", "UTC"), pl.Null()]
RECORD = pl.Struct({"n": pl.Int16, "f": pl.Float64, "s": pl.String})
KEYS = {
    "ints": pl.List(pl.Int32),
    "deep": pl.List(pl.Struct({"a": pl.Array(pl.Float64, 1), "s": pl.List(pl.String)})),
    "record": RECORD,
}


def test_every_type_comes_back_from_every_place():
    dtypes = {f"list {dtype}": pl.List(dtype) for dtype in PLAIN}
    dtypes["struct"] = pl.Struct({str(dtype): dtype for dtype in PLAIN})
    dtypes["arrays"] = pl.Array(pl.Array(pl.Boolean, 3), 2)
    dtypes["deep"] = pl.List(
        pl.Struct({"a": pl.Array(RECORD, 2), "l": pl.List(pl.List(pl.String))})
    )
    dtypes["categories"] = pl.List(pl.Struct({"c": pl.Categorical(), "e": pl.Enum(["b", "a"])}))
    frame = nested_frame(120, **dtypes)
    pieces = pl.concat([frame.slice(3, 70), frame.clear(), frame.slice(101, 9)], rechunk=False)
    assert_matches(pieces.lazy().sort(row, descending=True))
    assert_matches(frame.clear().lazy().sort(row), configurations=["default"])


def test_a_result_of_many_blocks():
    numbers = pl.int_range(60_000, eager=True)
    frame = numbers.to_frame("n").select(
        "n", l=pl.concat_list(pl.when(pl.col("n") % 7 > 0).then(pl.format("a long string {}", "n")))
    )
    assert_matches(frame.lazy().sort("n", descending=True), configurations=["default"])


def test_literals():
    literals = [
        pl.lit([1, None], pl.List(pl.Int8)),
        pl.lit([], pl.List(pl.String)),
        pl.lit(None, RECORD),
        pl.lit([[dt.date(2020, 1, 1)], None, []]),
        pl.lit([True, False], pl.Array(pl.Boolean, 2)),
        pl.lit({"d": decimal.Decimal("1.5"), "l": ["a long enough string", None], "n": None}),
    ]
    frame = pl.LazyFrame({"row": [0, 1, 2]})
    query = frame.select(pl.when(row > 0).then(x).alias(str(i)) for i, x in enumerate(literals))
    assert_matches(query, configurations=["default"])


@pytest.fixture(scope="module")
def keys():
    return nested_frame(200, few=True, **KEYS).lazy()


@pytest.mark.parametrize("key", KEYS)
def test_sorting(keys, key):
    for descending, nulls_last in [(False, True), (True, False)]:
        options = {"descending": descending, "nulls_last": nulls_last, "maintain_order": True}
        assert_matches(keys.sort(key, **options), configurations=["default", "spilling"])


@pytest.mark.parametrize("key", ["ints", "deep"])
def test_groups_and_joins(keys, key):
    groups = keys.group_by(key, maintain_order=True).agg(pl.len(), pl.col("record").last())
    assert_matches(groups)
    rows = keys.select(key, "row")
    joined = rows.join(rows.head(20), on=key, how="left", maintain_order="left_right")
    assert_matches(joined, configurations=["default", "spilling"])


def test_windows_over_keys_with_floats(keys):
    assert_matches(keys.select(row.cum_sum().over("record")), configurations=["tiny chunks"])


@pytest.mark.skipif(POLARS_RELEASE < (2, 2), reason="Polars has no extremes of nested values")
def test_extremes(keys):
    extremes = keys.group_by(row % 30, maintain_order=True).agg(pl.min("ints"), pl.max("record"))
    assert_matches(extremes, configurations=["default"])


def test_unique_rows(keys):
    assert_matches(keys.select("record").unique(maintain_order=True))


def test_comparisons(keys):
    pairs = pl.concat(
        [keys, keys.reverse().collect().lazy().select(pl.all().name.prefix("other "))],
        how="horizontal",
    ).collect()
    tests = [
        test(pl.col(key), pl.col(f"other {key}")).alias(f"{key} {test.__name__}")
        for key in KEYS
        for test in (pl.Expr.eq, pl.Expr.ne_missing)
    ]
    tests.append(
        pl.col("ints").is_in(pl.lit([[1], [None, 0], []], pl.List(KEYS["ints"]))).alias("in")
    )
    result = assert_matches(pairs.lazy().select(tests), configurations=["default"])
    assert all(result.select(pl.all().any() & ~pl.all().all()).row(0))


def test_casts():
    frame = nested_frame(
        60,
        l=pl.List(pl.List(pl.Int64)),
        a=pl.Array(pl.Float64, 2),
        s=pl.Struct({"l": pl.List(pl.Int8)}),
    ).lazy()
    query = frame.select(
        pl.col("l").cast(pl.List(pl.List(pl.Int8)), strict=False),
        pl.col("a").cast(pl.List(pl.Float32)),
        pl.col("s").cast(pl.Struct({"l": pl.List(pl.Int32)})),
    )
    assert_matches(query, configurations=["default", "tiny chunks"])
    assert_fails_alike(frame.select(pl.col("l").cast(pl.List(pl.List(pl.Int8)))))


def test_too_deep_a_value_is_left_to_polars():
    deep = 1
    for _ in range(17):
        deep = [deep]
    assert_falls_back(pl.LazyFrame({"l": [deep], "row": [1]}).filter(row > 0), "nested more than")


@pytest.mark.parametrize("dtype", [pl.Array(pl.List(pl.Int64), 1), pl.List(pl.Array(pl.Int64, 1))])
def test_arithmetic_that_mixes_lists_and_arrays_fails_as_in_polars(dtype):
    query = pl.LazyFrame({"a": [[[1]]]}, {"a": dtype}).select(pl.col("a") + pl.col("a"))
    with pytest.raises(pl.exceptions.InvalidOperationError):
        query.collect(engine=make_engine(fallback_mode="silent"))
