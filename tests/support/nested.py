"""Seeded columns of nested types, with nulls and empty lists at every depth."""

import math
import random

import polars as pl

from support.data import edge_values

_FEW = {pl.Float64: [0.0, -0.0, math.nan, -1.5], pl.String: ["", "a", "a\0", "a long string, too"]}


def nested_series(dtype, rows, seed=0, few=False):
    """With `few`, values repeat often, so that they make good keys."""
    return _series(dtype, rows, random.Random(seed), few).alias("")


def nested_frame(rows, seed=0, few=False, **dtypes):
    columns = {
        name: nested_series(dtype, rows, seed + index, few)
        for index, (name, dtype) in enumerate(dtypes.items())
    }
    return pl.DataFrame(columns).with_row_index("row")


def _series(dtype, rows, rng, few):
    if isinstance(dtype, pl.Struct):
        fields = {field.name: _series(field.dtype, rows, rng, few) for field in dtype.fields}
        values = pl.DataFrame(fields).to_struct()
    elif isinstance(dtype, pl.Array):
        values = _lists(dtype.inner, [dtype.size] * rows, rng, few).cast(dtype)
    elif isinstance(dtype, pl.List):
        sizes = [rng.choice([0, 1, 1, 2] if few else [0, 1, 2, 3, 9]) for _ in range(rows)]
        values = _lists(dtype.inner, sizes, rng, few)
    elif few:
        values = pl.Series(
            rng.choices(_FEW.get(dtype.base_type(), [-1, 0, 1]), k=rows), dtype=dtype
        )
    elif isinstance(dtype, pl.Categorical | pl.Enum):
        values = pl.Series(rng.choices(["b", "a"], k=rows), dtype=dtype)
    else:
        edges = edge_values(dtype)
        values = edges.gather([rng.randrange(len(edges)) for _ in range(rows)])
    picks = [None if rng.random() < 0.12 else row for row in range(rows)]
    return values.gather(pl.Series(picks, dtype=pl.UInt32))


def _lists(inner, sizes, rng, few):
    items = _series(inner, sum(sizes), rng, few)
    bounds = pl.DataFrame({"size": sizes}, schema={"size": pl.Int64})
    size = pl.col("size")
    whole = bounds.with_columns(items=pl.lit(items.implode()).first())
    return whole.select(pl.col("items").list.slice(size.cum_sum() - size, size)).to_series()
