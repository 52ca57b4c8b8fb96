"""The bounded pool of expressions that plans compute.

Compiling a kernel costs as much as running many plans. Its code depends on the types and functions
of a run of filters, projections and aggregates, not on literals, data, joins or sorts. So a plan
takes those types and functions from one of a few themes, and everything else varies freely.

No expression here may fail, tell 0.0 from -0.0, or round a float, or a plan has no one answer.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from random_plans.tables import ENUM, ZONED

THEME_COUNT = 30
SEEDS_IN_A_ROUND = 1500  # Each further round of seeds has themes of its own.
SEEDS_IN_A_ROW = 25  # Neighbouring seeds share a theme, so that a short run compiles little.

_KEY_TYPES = [
    *[pl.Int64(), pl.String(), pl.Int32(), pl.Float64(), pl.Decimal(15, 2), pl.Categorical(), ENUM],
    *[pl.Binary(), pl.UInt64(), pl.Boolean(), pl.Int128(), pl.Datetime("us"), pl.Int16()],
    *[pl.Float32(), pl.Decimal(38, 20), pl.Date(), pl.UInt8(), ZONED, pl.Time()],
]
_VALUE_TYPES = [pl.Int32(), pl.Int64(), pl.Float64(), pl.Decimal(15, 2), pl.Int16()]

# These take a column of any type, and a function that makes literals of that type.
_PREDICATES = [
    lambda x, literal: x >= literal(),
    lambda x, literal: x != literal(),
    lambda x, literal: (x < literal()) | x.is_null(),
    lambda x, literal: x.ne_missing(literal()),
    lambda x, literal: x.is_not_null(),
    lambda x, literal: ~x.is_between(literal(), literal()),
]
_KEY_EXPRESSIONS = [
    lambda x, literal: x.fill_null(literal()),
    lambda x, literal: pl.when(x != literal()).then(x),
    lambda x, literal: pl.when(x > literal()).then(x).otherwise(literal()),
]
# These take a column of numbers.
_PROJECTIONS = [
    lambda x, literal: x + literal(),
    lambda x, literal: x.abs(),
    lambda x, literal: pl.coalesce(-x, literal()),
    lambda x, literal: (
        (x.cast(pl.Float32).sqrt() * 4).floor().clip(0, 99).cast(pl.Int8, strict=False)
    ),
    lambda x, literal: pl.max_horizontal(x.sign(), x.round(0), literal()),
    lambda x, literal: x.cast(pl.Float64).log1p() > 1.2345,
]
# Each with whether it depends on the order of rows.
_AGGREGATES = [
    (pl.Expr.sum, False),
    (pl.Expr.n_unique, False),
    (pl.Expr.min, False),
    (pl.Expr.first, True),
    (pl.Expr.count, False),
    (pl.Expr.max, False),
    (pl.Expr.last, True),
]


@dataclass(frozen=True)
class Theme:
    index: int
    key: pl.DataType
    value: pl.DataType
    predicate: Callable  # Of a key.
    key_expression: Callable
    projection: Callable  # Of a value.
    aggregate: Callable  # Of a value.
    aggregate_needs_order: bool

    def choice(self, topic, options):
        """For an option that changes a kernel. Themes take the options in turn."""
        shuffled = random.Random(topic).sample(options, len(options))
        return shuffled[self.index % len(options)]


def theme_of(seed):
    index = seed // SEEDS_IN_A_ROW % THEME_COUNT + seed // SEEDS_IN_A_ROUND * THEME_COUNT
    rng = random.Random(index)
    key = _KEY_TYPES[index % len(_KEY_TYPES)]
    return Theme(
        index,
        key,
        rng.choice([dtype for dtype in _VALUE_TYPES if dtype != key]),
        _PREDICATES[index % len(_PREDICATES)],
        rng.choice(_KEY_EXPRESSIONS),
        rng.choice(_PROJECTIONS),
        *_AGGREGATES[index % len(_AGGREGATES)],
    )
