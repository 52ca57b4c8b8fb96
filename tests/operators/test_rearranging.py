"""unpivot, and gathering a frame's rows."""

import polars as pl
import pytest

from support.differential import assert_fails_alike, assert_matches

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
