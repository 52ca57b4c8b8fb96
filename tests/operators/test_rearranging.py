"""unpivot, and gathering a frame's rows."""

import polars as pl
import pytest

from headrace._translate.registry import POLARS_RELEASE
from support.differential import assert_fails_alike, assert_matches
from support.engines import POLARS_2

FRAME = pl.LazyFrame(
    {
        "id": [f"row number {i} of the frame" for i in range(200)],
        "a": pl.Series([i if i % 7 else None for i in range(200)], dtype=pl.Int16),
        "b": [i / 4 for i in range(200)],
    }
)
has_gather = pytest.mark.skipif(not hasattr(pl.LazyFrame, "gather"), reason="Polars has no gather")


def test_unpivot():
    assert_matches(FRAME.unpivot(["b", "a"], index="id", variable_name="which"))
    assert_matches(FRAME.unpivot(["a", "b"]).filter(pl.col("value") > 30))


@has_gather
def test_gather():
    wanted = pl.LazyFrame({"i": [199, 0, None, -1, -200, 7, 7, 200, -201]})
    assert_matches(FRAME.gather(wanted.head(7)))
    assert_matches(FRAME.gather(wanted, null_on_oob=True))
    for beyond in (7, 8):
        assert_fails_alike(FRAME.gather(wanted.slice(beyond, 1)))


def test_a_union_takes_columns_of_nulls():
    typed = pl.LazyFrame({"a": [1, 2], "b": ["x", None]})
    query = pl.concat([typed, pl.LazyFrame({"a": [3], "b": [None]})])
    assert_matches(query, configurations=["default"])


def test_unpivoting_no_columns():
    query = pl.LazyFrame({"a": [1, 2]}).unpivot(pl.selectors.date(), index="a")
    assert_matches(query, configurations=["default"])


@pytest.mark.skipif(not POLARS_2, reason="it has no height")
@pytest.mark.parametrize("height", [0, 1, 3])
def test_frames_without_columns_side_by_side(height):
    frames = [pl.LazyFrame(height=height), pl.LazyFrame({"a": [1, 2]})]
    assert_matches(pl.concat(frames, how="horizontal_extend"), configurations=["default"])


@pytest.mark.skipif(not POLARS_2, reason="it casts fields by position")
def test_structs_cast_by_name():
    frame = pl.LazyFrame({"s": [{"a": 1, "b": "x"}, None, {"a": None, "b": "y"}]})
    schema = {"s": pl.Struct({"c": pl.Date, "a": pl.Int64})}
    query = frame.match_to_schema(
        schema, missing_struct_fields="insert", extra_struct_fields="ignore"
    )
    query = query.with_columns(t=pl.col("s").cast(pl.Struct({"a": pl.Int8}), strict=False))
    assert_matches(query, configurations=["default"])


def test_operands_of_other_types():
    frame = pl.LazyFrame({"i": [1, None, 5], "t": [[0, 3, None], None, []]})
    decimal, i = pl.col("i").cast(pl.Decimal(9, 2)), pl.col("i")
    query = frame.select(
        null=i * pl.lit(None),
        total=pl.sum_horizontal(decimal, decimal) if POLARS_RELEASE >= (2, 2) else decimal,
        ratio=pl.sql_expr("i / 2.5"),
        days=pl.col("t").cast(pl.List(pl.Date)).list.diff(),
        same=i.explode(empty_as_null=True),
    )
    assert_matches(query, configurations=["default"])
