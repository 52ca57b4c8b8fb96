"""Aggregates of ranges of rows."""

import polars as pl


def expressions():
    f = pl.col("f")
    yield from [f.rolling_var_by("t", "1h"), f.rolling_median(100), f.rolling_rank(100)]
