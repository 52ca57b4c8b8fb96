"""Operators whose state is many times the device memory limit."""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import polars as pl
import pytest

from support.differential import assert_same_frame
from support.engines import DEVICE, FULL, make_engine

LIMIT = 1 << 30 if FULL and DEVICE != "host" else 32 << 20
SMALL_LIMIT = 4 << 20
# Wide rows make the most state for the least work.
TEXT_BYTES = 2000
TIERS = {"host": {"spill_to_disk": False}, "disk": {"host_memory_limit": 0}}
_PRINTABLE = bytes(32 + byte % 95 for byte in range(256))


@cache
def wide_rows(limit, times):
    """The texts repeat, to spare the host's memory, but never within a chunk."""
    rng = random.Random(0)
    count = limit // 16 // TEXT_BYTES + 1
    texts = pl.Series([rng.randbytes(TEXT_BYTES).translate(_PRINTABLE) for _ in range(count)])
    texts = pl.concat([texts.cast(pl.String)] * (16 * times), rechunk=False)
    row = pl.int_range(pl.len())
    return texts.to_frame("text").with_columns(row=row, key=row.shuffle(1)).lazy()


def glimpse(query):
    """Keeps the texts in the operator's state, and out of the result."""
    texts = pl.selectors.string()
    return query.with_columns(texts.str.slice(0, 12), texts.str.slice(-12).name.suffix("_end"))


def check(query, limit, *, ordered=True, **options):
    engine = make_engine(device_memory_limit=limit, **options)
    actual = query.collect(engine=engine)
    assert_same_frame(actual, query.collect(engine="in-memory"), ordered=ordered)
    assert engine.last_report.peak_device_bytes <= limit
    return engine.last_report


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("operator", ["sort", "join", "group_by"])
def test_state_ten_times_the_limit(operator, tier, tmp_path):
    rows = wide_rows(LIMIT, 10)
    query = {
        "sort": rows.sort("key"),
        "join": rows.join(rows.select("text", key="row"), "key"),
        "group_by": rows.group_by("key").agg(pl.last("text"), pl.sum("row")),
    }[operator]
    options = {"spill_directory": tmp_path, **TIERS[tier]}
    report = check(glimpse(query), LIMIT, ordered=operator == "sort", **options)
    spilled = {"host": report.spilled_host_bytes, "disk": report.spilled_disk_bytes}
    assert spilled.pop(tier) > 6 * LIMIT
    assert list(spilled.values()) == [0]


def test_a_sort_spills_its_rows_once():
    rows = wide_rows(SMALL_LIMIT, 6)
    report = check(glimpse(rows.sort("key")), SMALL_LIMIT, **TIERS["host"])
    assert 3 * SMALL_LIMIT < report.spilled_host_bytes < 7 * SMALL_LIMIT


def test_a_sort_whose_first_rows_are_no_sample_of_the_rest():
    check(glimpse(wide_rows(SMALL_LIMIT, 2).sort("row", descending=True)), SMALL_LIMIT)


def skewed(keys):
    """Nine rows in ten have the key 0, and a few have none."""
    row = pl.col("row")
    key = pl.when(row % 10 > 0).then(0).when(row % 70 > 0).then(pl.col("key") % keys)
    return wide_rows(SMALL_LIMIT, 2).with_columns(key=key)


@pytest.mark.parametrize("how", ["inner", "full", "semi", "anti"])
def test_a_join_in_which_one_key_has_most_rows(how):
    heavy = skewed(500)
    other = wide_rows(SMALL_LIMIT, 3).with_columns(key=pl.col("key") % 3000 * 2)
    check(glimpse(heavy.join(other, "key", how)), SMALL_LIMIT, ordered=False)


def test_a_sort_in_which_one_key_has_most_rows():
    check(glimpse(skewed(5).sort("key", nulls_last=True, maintain_order=True)), SMALL_LIMIT)


def test_a_group_by_in_which_one_key_has_most_rows():
    rows = wide_rows(SMALL_LIMIT, 4).with_columns(key=pl.col("key") * (pl.col("row") % 3 == 0))
    groups = rows.group_by("key", maintain_order=True)
    check(glimpse(groups.agg(pl.last("text"), pl.first("row"), pl.len())), SMALL_LIMIT)


def test_groups_that_each_copy_a_string_which_their_rows_share(tmp_path):
    row = pl.int_range(3000)
    rows = pl.select(key=row, text=pl.lit("x" * TEXT_BYTES) + (row % 3).cast(pl.String))
    rows.write_parquet(tmp_path / "rows")
    query = pl.scan_parquet(tmp_path / "rows").group_by("key").agg(pl.first("text"))
    check(glimpse(query), SMALL_LIMIT, ordered=False)


def _others():
    rows, more = wide_rows(SMALL_LIMIT, 2), wide_rows(SMALL_LIMIT, 3)
    bounds = more.select("text", start=pl.col("key") * 2, end=pl.col("key") * 2 + 3)
    in_band = (pl.col("key") >= pl.col("start"), pl.col("key") < pl.col("end"))
    few = pl.LazyFrame({"side": [1, 2]})
    return {
        "sort by text": (rows.sort("text", descending=True, maintain_order=True), True),
        "top k": (more.sort("key").head(2500), True),
        "tail": (more.filter(pl.col("row") > 1).tail(4000), True),
        "unique": (rows.unique("key", keep="last", maintain_order=True), True),
        "ordered join": (rows.join(more, "key", "full", maintain_order="left_right"), True),
        "cross join": (few.join(rows, how="cross", maintain_order="left_right"), True),
        "band join": (rows.join_where(bounds, *in_band), False),
    }


@pytest.mark.parametrize("name", list(_others()))
def test_whatever_else_holds_rows(name):
    query, ordered = _others()[name]
    report = check(glimpse(query), SMALL_LIMIT, ordered=ordered)
    assert report.spilled_host_bytes > 0


def test_keys_that_do_not_fit_are_validated(tmp_path):
    key = pl.format("{}{}", "text", "key")
    wide_rows(SMALL_LIMIT, 1).select("row", key=key).sink_parquet(
        tmp_path / "rows", row_group_size=20
    )
    rows = pl.scan_parquet(tmp_path / "rows")
    check(glimpse(rows.join(rows, "key", validate="1:1")), SMALL_LIMIT, ordered=False)
    repeated = pl.concat([rows, rows.head(1)]).join(rows, "key", validate="1:1")
    with pytest.raises(pl.exceptions.ComputeError, match="validation"):
        repeated.collect(engine=make_engine(device_memory_limit=SMALL_LIMIT))


def test_a_build_side_that_does_not_fit_still_filters_the_scan(tmp_path):
    pl.select(key=pl.int_range(1_000_000)).write_parquet(tmp_path / "keys", row_group_size=10_000)
    build = wide_rows(SMALL_LIMIT, 1).with_columns(pl.col("key") * 3)
    query = pl.scan_parquet(tmp_path / "keys").join(build, "key")
    assert check(glimpse(query), SMALL_LIMIT, ordered=False).row_groups_pruned > 50


def many_operators(joins):
    """Each table would fit alone."""
    row = pl.int_range(12_000)
    query = pl.select(key=row.shuffle(0), total=row).lazy()
    for index in range(joins):
        other = pl.select(key=row.shuffle(index + 1), value=row).lazy()
        query = query.join(other.group_by("key").agg(pl.sum("value")), "key")
        query = query.select("key", total=pl.col("total") + pl.col("value"))
    return query.sort("key")


def test_many_operators_share_the_limit():
    check(many_operators(12), SMALL_LIMIT)


def test_several_queries_share_the_limit():
    query = many_operators(3)
    engine = make_engine(device_memory_limit=SMALL_LIMIT)
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(lambda _: query.collect(engine=engine), range(3)):
            assert_same_frame(result, query.collect())
