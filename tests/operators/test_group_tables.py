"""The ways in which a group-by finds its slots, and the moves from one to another."""

import json
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from support.engines import make_engine

CHUNK_ROWS = 512
WAYS = {"hashed table", "direct table", "sorted runs"}
value = pl.col("value")


def ways_of(keys, tmp_path, dtype=pl.Int64, least_value=-(2**40), **options):
    """Checks a group-by of these keys, and returns how it found their slots, in order."""
    values = [(n * 7919 % 101 - 50) * 2 ** (n % 31) for n in range(len(keys))]
    frame = pl.LazyFrame({"key": pl.Series(keys, dtype=dtype), "value": values})
    query = frame.filter(value >= least_value).group_by("key").agg(value.sum(), pl.len())
    engine = make_engine(chunk_size=16 * CHUNK_ROWS, **options)
    with engine.trace(tmp_path / "trace.json"):
        result = query.collect(engine=engine)
    assert_frame_equal(result, query.collect(), check_row_order=False)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = [event for event in events if event["name"] in WAYS and event["ph"] == "X"]
    return [span["name"] for span in sorted(spans, key=lambda span: span["ts"])]


def runs(first, count):
    """Sparse keys that ascend, in runs of up to 3 rows, and a few that span several warps."""
    lengths = [70 if n % 500 == 250 else n % 3 + 1 for n in range(count)]
    return [first + 1000 * n for n, length in enumerate(lengths) for _ in range(length)]


def shuffled(keys):
    return random.Random(0).sample(keys, len(keys))


@pytest.mark.parametrize(("dtype", "first"), [(pl.Int64, -(10**6)), (pl.UInt32, 2**31 - 10**6)])
def test_sorted_keys_need_no_table(dtype, first, tmp_path):
    ways = ways_of(runs(first, 2000), tmp_path, dtype)
    assert ways.count("sorted runs") > 4
    assert ways.count("hashed table") == 1


def test_sorted_stretches_may_come_in_any_order(tmp_path):
    keys = runs(0, 3000)
    stretches = shuffled([keys[first : first + 700] for first in range(0, len(keys), 700)])
    ways = ways_of([key for stretch in stretches for key in stretch], tmp_path)
    assert set(ways[1:]) == {"sorted runs"}


def test_filters_leave_some_runs_empty(tmp_path):
    assert ways_of(runs(0, 2000), tmp_path, least_value=0)[-1] == "sorted runs"
    assert ways_of(runs(0, 2000), tmp_path, least_value=2**34).count("sorted runs") == 1


@pytest.mark.parametrize("tail", [[None], [500_000], runs(0, 700)], ids=["null", "late", "again"])
def test_runs_move_into_the_table_when_the_order_ends(tail, tmp_path):
    keys = runs(0, 1500)
    whole_chunks = keys[: len(keys) // CHUNK_ROWS * CHUNK_ROWS]
    ways = ways_of(whole_chunks + tail, tmp_path)
    assert ways[1] == "sorted runs"
    assert ways[-1] == "hashed table"


def test_runs_keep_to_their_allowance(tmp_path):
    assert "sorted runs" in ways_of(runs(0, 3000), tmp_path, partition_bytes=64 << 10)


@pytest.mark.parametrize("first", [-(2**63), -700, 2**63 - 1500])
def test_dense_keys_index_the_table(first, tmp_path):
    keys = shuffled([*range(first, first + 1500), None] * 2)
    assert ways_of(keys, tmp_path)[-1] == "direct table"


def test_a_direct_table_widens_and_then_gives_way_to_hashing(tmp_path):
    near = shuffled(list(range(1000))) + shuffled(list(range(-1000, 2000)))
    assert ways_of(near, tmp_path).count("direct table") > 1
    assert ways_of([*near, 2**60, *near], tmp_path)[-2:] == ["direct table", "hashed table"]


def test_a_table_grows_to_fit_in_few_steps(tmp_path):
    keys = [n * 0x9E3779B97F4A7C15 % 2**63 for n in range(8 * CHUNK_ROWS)]
    assert ways_of(keys, tmp_path) in [["hashed table"] * n for n in range(2, 6)]


@pytest.mark.parametrize("text_keys", [False, True])
def test_many_groups_surprise_chunks_that_were_queued(text_keys, tmp_path):
    numbers = [n % 3 for n in range(4 * CHUNK_ROWS)] + shuffled(list(range(0, 10**6, 500))) * 2
    key = pl.format("a key that is not inline {}", "value") if text_keys else value
    query = (
        pl.DataFrame({"value": numbers})
        .with_columns(key=key)
        .lazy()
        .group_by("key")
        .agg(value.sum())
    )
    for options in [{"partition_bytes": 32 << 10}, {}]:
        engine = make_engine(chunk_size=16 * CHUNK_ROWS, **options)
        with engine.trace(tmp_path / "trace.json"):
            result = query.collect(engine=engine)
        assert_frame_equal(result, query.collect(), check_row_order=False)
    assert "queued chunk" in (tmp_path / "trace.json").read_text()


def test_chosen_rows_are_found_again_in_a_direct_table():
    keys = shuffled([*range(1500), None] * 3)
    frame = pl.LazyFrame({"key": keys, "value": range(len(keys))})
    query = frame.group_by("key", maintain_order=True).agg(value.last())
    assert_frame_equal(query.collect(engine=make_engine(chunk_size=8192)), query.collect())
