"""Types and operations that have no exchange of their own, with rows that do cross ranks."""

import polars as pl
import pytest

from support.on_ranks import SHUFFLING, collect_on_ranks, table

ROW, KEY, TEXT = pl.col("row"), pl.col("key"), pl.col("text")


@pytest.mark.parametrize(("keys", "key"), [(2, KEY), (300, KEY), (300, pl.struct(KEY))])
def test_each_rank_collects_the_lists_of_its_own_groups(keys, key):
    query = table(1500, keys).group_by(key).agg("row", "text")
    engine = collect_on_ranks(query, ordered=False, **SHUFFLING)
    assert engine.distributions("sort") == ["ranges"]
    assert engine.distributions("collapse") == [""]
    assert max(engine.by_rank("collapse", "rows_in")) < 0.6 * 1500


def test_one_list_of_all_rows_is_made_on_one_rank_and_explodes_in_order():
    engine = collect_on_ranks(table(900, 50).select(TEXT.implode()), **SHUFFLING)
    assert engine.distributions("collapse") == ["gather"]
    lists = table(900, 50).select("row", items=pl.int_ranges(KEY % 4)).collect().lazy()
    collect_on_ranks(lists.explode("items", empty_as_null=True).with_row_index(), **SHUFFLING)


NAMES = pl.Enum([f"the key numbered {key}" for key in reversed(range(200))])
KEYS = {
    "categorical": TEXT.cast(pl.Categorical),
    "enum": TEXT.cast(NAMES),
    "list": pl.concat_list(TEXT.cast(pl.Categorical)),
    "struct": pl.struct(KEY // 2, zero=(KEY % 2 - 0.5) * 0.0),
}


@pytest.mark.parametrize("kind", KEYS)
def test_nested_values_and_categories_are_keys(kind):
    left, right = (
        table(rows, 200, seed=rows).select("row", key=KEYS[kind]).collect().lazy()
        for rows in (700, 600)
    )
    counts = right.group_by("key").agg(pl.len())
    joined = left.join(counts, on="key", how="left", maintain_order="left")
    query = joined.sort("key", maintain_order=True)
    engine = collect_on_ranks(query, chunk_size=4096, partition_bytes=2048)
    assert engine.distributions("sort") == ["ranges"]
    assert "shuffle" in engine.distributions("join")


@pytest.mark.parametrize("by", [None, "key"])
def test_an_as_of_join_finds_matches_on_other_ranks(by):
    left = table(900, 3)
    right = table(900, 3, seed=1).filter(ROW % 250 == 7).collect().lazy()
    for strategy in ("backward", "nearest"):
        query = left.join_asof(right, on="row", by=by, strategy=strategy, check_sortedness=not by)
        collect_on_ranks(query, **SHUFFLING)


def test_sorted_inputs_merge():
    left, right = (table(n, 50, seed=n).with_columns(ROW // 100).collect() for n in (900, 400))
    collect_on_ranks(left.lazy().merge_sorted(right.lazy(), "row"), **SHUFFLING)
