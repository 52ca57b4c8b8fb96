"""The as-of join and merge_sorted."""

import datetime as dt
import itertools
import random

import polars as pl
import pytest

import headrace as hr
from support.differential import assert_fails_alike, assert_matches
from support.engines import make_engine, sample


def table(seed, rows, dtype=pl.Int64):
    """Sorted by `key`, with many ties and some nulls."""
    rng = random.Random(seed)
    columns = {
        "key": pl.Series(rng.choices([*range(60), None], k=rows), dtype=pl.Int64).cast(dtype),
        "group": pl.Series(
            rng.choices(["a", "a rather long name", "c", None], k=rows), dtype=pl.String
        ),
        "value": pl.Series(range(rows), dtype=pl.Int64),
    }
    return pl.DataFrame(columns).sort("key").lazy()


OPTIONS = list(
    itertools.product(["backward", "forward", "nearest"], [None, "group"], [True, False], [None, 1])
)


@pytest.mark.parametrize(("strategy", "by", "equal", "tolerance"), sample(OPTIONS, 8))
def test_asof_join(strategy, by, equal, tolerance):
    options = {"strategy": strategy, "allow_exact_matches": equal, "tolerance": tolerance}
    for left, right in [(300, 70), (5, 0)]:
        query = table(1, left).join_asof(
            table(2, right), on="key", by=by, check_sortedness=not by, **options
        )
        assert_matches(query)


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [
        (pl.Float32, 1.5),
        (pl.Date, dt.timedelta(days=1)),
        (pl.UInt8, 300),
        (pl.Datetime("ms"), "2ms"),
    ],
)
def test_asof_keys_of_other_types(dtype, tolerance):
    left, right = table(3, 100, dtype), table(4, 20, dtype)
    query = left.join_asof(right, on="key", strategy="nearest", tolerance=tolerance, coalesce=False)
    assert_matches(query.slice(3, 80))


def test_an_asof_join_in_groups_warns_as_polars_does():
    query = table(1, 9).join_asof(table(2, 9), on="key", by="group")
    in_parts = query.with_columns(pl.col("value").map_batches(lambda x: x, pl.Int64))
    for each, mode in [(query, "raise"), (in_parts, "silent")]:
        with pytest.warns(UserWarning, match="Sortedness of columns cannot be checked") as given:
            each.collect(engine=make_engine(fallback_mode=mode))
        assert [warning.filename for warning in given] == [__file__]


@pytest.mark.filterwarnings("error")
def test_a_warning_of_polars_never_ends_a_query(capsys):
    query = table(1, 9).join_asof(table(2, 9), on="key", by="group")
    assert query.collect(engine=make_engine()).height == query.collect().height
    assert "Sortedness of columns" in capsys.readouterr().err


def test_unsorted_inputs_never_give_an_answer_of_our_own():
    unsorted = pl.LazyFrame({"key": [3, 1, 2], "group": "a", "value": [0, 1, 2]})
    for left, right in [(unsorted, table(1, 9)), (table(1, 9), unsorted)]:
        assert_fails_alike(left.join_asof(right, on="key", strategy="forward"))
        for query in [
            left.join_asof(right, on="key", check_sortedness=False),
            left.merge_sorted(right, "key"),
        ]:
            with pytest.raises(hr.UnsupportedError, match="not sorted"):
                query.collect(engine=make_engine())


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64])
def test_merge_sorted_puts_the_left_first_in_a_tie(dtype):
    assert_matches(
        table(1, 200, dtype).merge_sorted(table(2, 90, dtype), "key", maintain_order=True)
    )
