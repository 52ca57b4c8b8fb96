"""explode and implode, wherever the edges of chunks fall."""

import polars as pl
import pytest

from support.data import STORAGE_TYPES
from support.differential import assert_fails_alike, assert_matches
from support.engines import make_engine
from support.nested import nested_frame

row, key, value = pl.col("row"), pl.col("key"), pl.col("value")


@pytest.fixture(scope="module")
def frame():
    dtypes = {"l": pl.List(pl.String), "a": pl.Array(pl.Int8, 2), "text": pl.String()}
    return nested_frame(300, **dtypes).lazy()


@pytest.mark.parametrize("empty_as_null", [False, True])
def test_explode(frame, empty_as_null):
    for keep_nulls in (False, True):
        assert_matches(frame.explode("l", empty_as_null=empty_as_null, keep_nulls=keep_nulls))


def test_several_columns_explode_together(frame):
    both = frame.select("a", row, b=pl.col("a").arr.to_list()).collect().lazy()
    assert_matches(both.explode("b", "a", empty_as_null=False))
    uneven = both.with_columns(pl.col("b").list.head(1)).collect().lazy()
    assert_fails_alike(uneven.explode("b", "a", empty_as_null=False))


def test_an_expression_explodes(frame):
    exploded = pl.col("l").explode(empty_as_null=True)
    assert_matches(frame.select(exploded))
    assert_matches(frame.group_by(row % 7, maintain_order=True).agg(exploded))


def test_a_long_list_leaves_in_bounded_chunks():
    frame = pl.DataFrame({"l": [[1], list(range(3000)), [2]], "text": ["a", "x" * 500, "b"]})
    query = frame.lazy().explode("l", empty_as_null=False)
    batches = list(query.collect_batches(engine=make_engine(chunk_size=1 << 16)))
    assert pl.concat(batches).equals(query.collect())
    assert max(batch.height for batch in batches) <= (1 << 16) // 500


def test_implode_keeps_each_type_in_order():
    dtypes = [*STORAGE_TYPES, pl.List(pl.Int16), pl.Struct({"s": pl.String}), pl.Null()]
    frame = nested_frame(200, **{str(dtype): dtype for dtype in dtypes})
    frame = frame.with_columns(key=pl.when(row % 5 > 0).then(row * row % 13))
    assert_matches(frame.lazy().group_by("key").agg(pl.all()), ordered=False)


@pytest.mark.parametrize("groups", [1, 3, 700])
def test_groups_that_span_chunks(groups):
    frame = pl.select(value=pl.int_range(1500)).with_columns(key=value * 7 % groups).lazy()
    aggregates = [value, value.sum().alias("sum"), value.filter(value < 5).alias("few")]
    assert_matches(frame.group_by("key", maintain_order=True).agg(aggregates))


def test_nested_keys_collect_lists():
    frame = nested_frame(100, few=True, key=pl.List(pl.Float64)).lazy()
    assert_matches(frame.group_by("key", maintain_order=True).agg(row))


@pytest.mark.parametrize("rows", [0, 1500])
def test_a_whole_column_implodes(rows):
    frame = nested_frame(rows, value=pl.String(), key=pl.String()).lazy()
    assert_matches(frame.select(value.implode()))
    found = frame.select(key.is_in(value.str.slice(1).implode(), nulls_equal=True))
    assert "has_sorted_item" in make_engine().explain(found)
    assert_matches(found)


def test_lists_that_outgrow_the_memory_limit():
    limit = 4 << 20
    frame = pl.select(value=pl.int_range(400_000)).with_columns(key=value * 7919 % 5000).lazy()
    query = frame.group_by("key").agg(value).explode("value", empty_as_null=False)
    engine = make_engine(device_memory_limit=limit)
    actual, expected = query.collect(engine=engine), query.collect(engine="in-memory")
    assert actual.sort("key", maintain_order=True).equals(expected.sort("key", maintain_order=True))
    assert engine.last_report.peak_device_bytes <= limit
    assert engine.last_report.spilled_host_bytes > 0
