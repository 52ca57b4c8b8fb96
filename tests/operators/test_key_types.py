"""The less common types as keys of every operator that compares rows."""

import polars as pl
import pytest

from support.data import draw
from support.differential import assert_matches
from support.engines import sample

WORDS = ["zebra", "a word that is too long to be inline", "", None]
KEYS = {
    "Categorical": pl.Series(WORDS, dtype=pl.Categorical),
    "Enum": pl.Series(WORDS, dtype=pl.Enum(WORDS[:3])),
    "Time": pl.Time(),
    "Null": pl.Null(),
    "Int128": pl.Int128(),
    "List": pl.Series([[], [None], [1], [1, None], [1, 2], [-1], None]),
    "Array": pl.Series([[2, 1], [None, 1], [1, 2], None], dtype=pl.Array(pl.Int8, 2)),
    "Struct": pl.Series([*({"a": 1, "b": word} for word in WORDS), {"a": None, "b": ""}, None]),
}


@pytest.mark.parametrize("kind", sample(KEYS, 3, seed=2))
def test_a_type_joins_groups_sorts_and_is_made_unique(kind):
    rows = pl.LazyFrame({"key": draw(KEYS[kind], 300), "row": range(300)})
    for query in [
        rows.join(rows.head(9), on="key", how="left", maintain_order="left_right"),
        rows.group_by("key", maintain_order=True).agg("row"),
        rows.sort("key", descending=True, maintain_order=True),
        rows.unique("key", keep="last", maintain_order=True),
    ]:
        assert_matches(query, configurations=["spilling"])
