"""Scans, group-bys, sorts and the operators that go by position, on several ranks."""

from decimal import Decimal

import polars as pl
import pytest

from support.differential import assert_fails_alike
from support.engines import ON_RANKS, POLARS_2, make_engine
from support.on_ranks import SHUFFLING, collect_on_ranks, table

ROW, KEY, TEXT = pl.col("row"), pl.col("key"), pl.col("text")


def heights(engine):
    return [part.height for part in engine.parts]


def test_a_scan_is_split_by_bytes(tmp_path):
    short = pl.DataFrame({"text": ["x"] * 900})
    long = pl.DataFrame({"text": [f"{row:0200}" for row in range(300)]})
    pl.concat([short, long]).write_parquet(
        tmp_path / "t", row_group_size=50, compression="uncompressed"
    )
    engine = collect_on_ranks(pl.scan_parquet(tmp_path / "t").filter(TEXT != "y"))
    assert heights(engine) == [1000, 100, 100]
    assert engine.total("bytes_shuffled") == 0


def test_scans_keep_their_slices_and_row_indexes_also_from_the_cache(tmp_path):
    table(1000, 50).collect().write_parquet(tmp_path / "t", row_group_size=90)
    scan = pl.scan_parquet(tmp_path / "t", row_index_name="index", row_index_offset=5)
    tail = pl.scan_parquet(tmp_path / "t").tail(400)
    for query in [scan.slice(130, 600), tail, scan.filter(ROW > 300, KEY < 20)]:
        engine = collect_on_ranks(query, cached=True)
    assert query.collect(engine=engine).equals(query.collect())
    assert engine.total("bytes_from_cache") > 0


@pytest.mark.parametrize("source", ["file", "frame"])
def test_a_row_index_of_a_whole_scan_streams(tmp_path, source):
    rows = pl.LazyFrame({"row": pl.int_range(600_000, eager=True)})
    if source == "file":
        rows.sink_parquet(tmp_path / "t", row_group_size=5000)
        rows = pl.scan_parquet(tmp_path / "t")
    query = rows.with_row_index().filter((ROW + pl.col("index")) % 100_000 == 0)
    limits = {"device_memory_limit": "2MiB", "host_memory_limit": 0, "spill_to_disk": False}
    counts = collect_on_ranks(query, ranks=2, **limits).distributions("row_index")
    assert counts == ([] if source == "file" else ["count"])  # A file's scan numbers its own rows.


def test_a_group_by_aggregates_before_it_shuffles():
    query = table(3000, 10).group_by("text").agg(ROW.sum(), pl.len(), mean=ROW.mean())
    engine = collect_on_ranks(query, ordered=False, approximate=["mean"], chunk_size=4096)
    assert engine.distributions("aggregation") == ["shuffle"]
    assert sum(engine.by_rank("aggregation", "rows_received")) == 3 * 11


@pytest.mark.parametrize("settings", [{}, {"chunk_size": 4096, "partition_bytes": 512}])
def test_groups_keep_their_order_and_their_first_and_last_rows(settings):
    picks = [ROW.first(), TEXT.last(), ROW.last().alias("last")]
    collect_on_ranks(table(1200, 300).group_by("key", maintain_order=True).agg(picks), **settings)


@pytest.mark.parametrize("kept", [(0, 900), (400, 500), (0, 0)])
def test_ranks_without_rows_add_nothing_to_an_aggregate_without_keys(kept):
    rows = table(900, 50).filter(ROW.is_between(*kept, closed="left"))
    engine = collect_on_ranks(rows.select(ROW.first(), TEXT.last(), KEY.min(), pl.len()))
    assert heights(engine) == [1, 0, 0]


def test_decimal_sums_overflow_only_if_the_whole_does():
    large = Decimal(9 * 10**37)
    values = pl.Series([large] * 4 + [-large] * 3 + [Decimal(1)], dtype=pl.Decimal(38, 0))
    engine = make_engine(ranks=3)
    whole = pl.LazyFrame({"x": values}).select(pl.col("x").sum())
    assert whole.collect(engine=engine).item() == 9 * 10**37 + 1
    with pytest.raises(pl.exceptions.ComputeError):
        pl.LazyFrame({"x": values[:3]}).select(pl.col("x").sum()).collect(engine=engine)


@pytest.mark.parametrize("keys", [1, 4, 5000])
@pytest.mark.parametrize("descending", [False, True])
def test_a_sort_is_stable_and_even_however_many_rows_tie(keys, descending):
    query = table(1500, keys).sort("text", descending=descending, maintain_order=True)
    engine = collect_on_ranks(query, chunk_size=16384)
    assert engine.distributions("sort") == ["ranges"]
    assert max(heights(engine)) < 0.55 * 1500


def test_a_small_sort_runs_on_one_rank():
    engine = collect_on_ranks(table(100, 9).sort("key", "row", nulls_last=True))
    assert engine.distributions("sort") == ["gather"]
    assert heights(engine) == [100, 0, 0]


@pytest.mark.parametrize(("limit", "distribution"), [(2, "gather"), (400, "ranges")])
def test_a_top_k_sends_only_each_ranks_best(limit, distribution):
    query = table(2000, 30).sort("key", maintain_order=True).head(limit)
    engine = collect_on_ranks(query, chunk_size=16384)
    assert engine.distributions("sort") == [distribution]
    assert sum(engine.by_rank("sort", "rows_received")) == 3 * limit


@pytest.mark.parametrize(
    ("offset", "length"),
    [(0, 5), (250, 300), (500, None), (5000, 3), (-4, 2), (-500, 400), (-900, 250), (-5000, 7)],
)
def test_a_slice_counts_across_ranks(offset, length):
    rows = table(1000, 50).filter(KEY % 4 > 0).with_row_index()
    engine = collect_on_ranks(rows.slice(offset, length), chunk_size=4096)
    assert engine.total("bytes_shuffled") < 1000


def test_a_concat_has_each_input_in_turn():
    parts = [table(rows, 50, seed=rows).filter(KEY > 3) for rows in (700, 2, 300)]
    engine = collect_on_ranks(pl.concat(parts), chunk_size=4096)
    assert max(heights(engine)) - min(heights(engine)) <= 1
    engine = collect_on_ranks(pl.concat(parts).select(ROW.sum()))
    assert engine.distributions("concat") in ([], [""])


def test_columns_side_by_side_are_aligned():
    rows = table(600, 50)
    shorter = rows.filter(ROW > 350).select(other=TEXT)
    engine = collect_on_ranks(pl.concat([rows, shorter], how="horizontal_extend"), **SHUFFLING)
    assert engine.distributions("horizontal_concat") == ["align"]
    strict = pl.concat([rows, shorter], how="horizontal", **({} if POLARS_2 else {"strict": True}))
    assert_fails_alike(strict, configurations=ON_RANKS)


@pytest.mark.parametrize("rows", [0, 1, 3, 500])
def test_an_aggregate_repeats_on_every_rank(rows):
    frame = table(500, 50).filter(rows > ROW)
    collect_on_ranks(frame.with_columns(rest=ROW - ROW.max(), first=TEXT.first()), ranks=2)
    collect_on_ranks(table(3, 50).with_columns(rest=ROW - ROW.max()))


@pytest.mark.parametrize("gap", [(0, 0), (250, 700)])
def test_running_scans_go_on_across_ranks(gap):
    rows = table(900, 2).filter(~ROW.is_between(*gap))
    sparse = pl.when(ROW % 400 == 1).then(TEXT)
    scans = rows.select(KEY.cum_sum(), sparse.forward_fill(), ROW.cum_sum().over("key"))
    engine = collect_on_ranks(scans, chunk_size=4096)
    assert set(engine.distributions("running")) == {"carry"}
    assert max(engine.by_rank("running", "rows_out")) < 0.6 * sum(
        engine.by_rank("running", "rows_out")
    )


@pytest.mark.parametrize("offset", [1, -2, 350, -350, 5000])
@pytest.mark.parametrize("gap", [(0, 0), (250, 700)])
def test_a_shift_fetches_only_its_halo(offset, gap):
    rows = table(900, 50).filter(~ROW.is_between(*gap))
    engine = collect_on_ranks(rows.with_columns(before=TEXT.shift(offset)), chunk_size=4096)
    assert engine.distributions("shift") == ["halo"]
    assert max(engine.by_rank("shift", "rows_received")) <= abs(offset)


def test_a_shuffle_larger_than_the_limit_spills():
    rows = pl.LazyFrame({"row": pl.int_range(400_000, eager=True)})
    query = rows.with_columns(key=ROW * 7919 % 400_009).sort("key")
    engine = collect_on_ranks(query, ranks=2, device_memory_limit="2MiB")
    assert engine.total("spilled_host_bytes") > 0
    assert all(rank["peak_device_bytes"] <= 2 << 20 for rank in engine.metrics)
