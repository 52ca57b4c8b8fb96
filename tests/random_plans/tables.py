"""Random columns. Those of one type draw on one domain, so that they match in joins.

Floats are small multiples of a quarter, or not finite. Their sums are exact in any order, so no
result needs a tolerance.
"""

import functools
import math

import numpy as np
import polars as pl

from support.data import ALL_TYPES, edge_values

# Around the sizes of a word of validity bits, a warp, a block and a tiny chunk.
EDGE_HEIGHTS = [0, 1, 2, 31, 32, 33, 63, 64, 65, 255, 256, 257, 511, 512, 513, 1024, 1025]
DOMAIN_SIZES = [1, 3, 3, 20, 20, 20, 100, 100, 1000]
# Dense numbers and short strings; sparse numbers and long strings; dense ones and the edge values.
DOMAIN_STYLES = ["dense", "sparse", "edges"]

ENUM = pl.Enum([str(number) for number in reversed(range(max(DOMAIN_SIZES)))])
ZONED = pl.Datetime("ms", "Australia/Lord_Howe")
_RECORD = pl.Struct({"n": pl.Float64, "s": pl.String})
_NESTED = [pl.List(pl.String), pl.Array(pl.Int16, 2), _RECORD]
TYPES = [*ALL_TYPES, pl.Null(), pl.Categorical(), ENUM, ZONED, *_NESTED]


def is_scanned(dtype):
    """Whether Headrace reads it from Parquet."""
    return dtype not in (pl.Int128, pl.Null) and not dtype.is_nested()


def _nested_domain(dtype, size, style):
    def items(inner):
        values = domain(inner, size, style).head(size)
        return values.set(pl.int_range(size, eager=True) % 5 == 3, None)

    if dtype == _RECORD:
        return pl.DataFrame({"n": items(pl.Float64()).abs(), "s": items(pl.String())}).to_struct()
    pairs = pl.concat_list(items(dtype.inner), items(dtype.inner).reverse())
    lists = pairs.list.head(pl.int_range(size) % 3) if dtype == pl.List else pairs
    return pl.select(lists).to_series().cast(dtype)


@functools.cache
def domain(dtype, size, style):
    if dtype.is_nested():
        return _nested_domain(dtype, size, style)
    if dtype == pl.Null:
        return pl.Series([None] * size)
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return domain(pl.String(), size, "dense" if dtype == ENUM else style).cast(dtype)
    if style == "edges":
        special = pl.Series([-0.0, math.nan, math.inf, -math.inf])
        edges = special.cast(dtype) if dtype.is_float() else edge_values(dtype).drop_nulls()
        return pl.concat([edges, domain(dtype, size, "dense")])
    numbers = pl.Series(range(size), dtype=pl.Int64)
    if dtype == pl.Boolean:
        return numbers % 2 == 0
    if dtype in (pl.String, pl.Binary):
        prefixes = [""] if style == "dense" else ["", "twelve byte", "a long, é, prefix " * 9]
        return pl.Series([f"{prefixes[i % len(prefixes)]}{i}" for i in range(size)]).cast(dtype)
    if dtype.is_float():
        return ((numbers - size // 3) / 4).cast(dtype)
    if dtype.is_decimal():
        step = 10 ** (dtype.precision - 4) if style == "sparse" else 1
        texts = [f"{(i - size // 3) * step}e-{dtype.scale}" for i in range(size)]
        return pl.Series(texts).cast(dtype)
    if dtype.is_temporal():
        step = {"dense": 1, "sparse": 97}[style] * (1 if dtype == pl.Date else 10**6)
        return (numbers * step).cast(dtype)
    step = 1 if style == "dense" else 0x9E3779B97F4A7C1
    start = 5 if dtype.is_unsigned_integer() else -(size // 3)
    return ((numbers + start) * step).cast(dtype, wrap_numerical=True)


def random_height(rng):
    kind = rng.random()
    if kind < 0.25:
        return rng.choice(EDGE_HEIGHTS)
    return rng.randint(1500, 2500) if kind < 0.26 else rng.randint(3, 120)


def random_column(rng, values, height):
    """Returns the column, and a few words on how it was drawn."""
    draws = np.random.default_rng(rng.getrandbits(64))
    shape = rng.choice(["uniform", "uniform", "skewed", "sorted", "distinct", "upper half"])
    if shape == "skewed":
        picks = (draws.zipf(1.6, height) - 1) % len(values)
    elif shape == "distinct":  # As far as the domain allows.
        picks = np.resize(draws.permutation(len(values)), height)
    else:
        picks = draws.integers(
            len(values) // 2 if shape == "upper half" else 0, len(values), height
        )
    if shape == "sorted":
        picks.sort()
    null_share = rng.choices([0, 0.1, 0.6, 1], [24, 12, 3, 1])[0]
    picks[draws.random(height) < null_share] = len(values)
    return values.clone().append(values.clear(1)).rechunk()[
        picks.astype(np.uint32)
    ], f"{shape}, {null_share:.0%} null"


def split(rng, frame, most_pieces):
    """Pieces may be empty, and start at any bit of their buffers."""
    cuts = sorted(rng.randint(0, frame.height) for _ in range(rng.randrange(most_pieces)))
    bounds = zip([0, *cuts], [*cuts, frame.height], strict=True)
    return [frame.slice(start, end - start) for start, end in bounds]
