"""Seeded random expressions, which meet combinations that no one thought of."""

import operator as op
import random
from decimal import Decimal

import polars as pl
import pytest

from support.data import FLOATS, SIGNED, UNSIGNED, draw, frame_of, label, series
from support.differential import assert_matches
from support.engines import FULL

NUMBERS = [*SIGNED, *UNSIGNED, *FLOATS]
COMPARISONS = [op.eq, op.ne, op.lt, op.le, op.gt, op.ge, pl.Expr.eq_missing]


class Generator:
    """Every expression depends on a column, and none can fail."""

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def pick(self, *choices):
        return self.rng.choice(choices)

    def number(self, depth):
        if depth == 0:
            return pl.col(label(self.pick(*NUMBERS)))
        a, below = self.number(depth - 1), self.rng.randrange(depth)
        arithmetic = self.pick(op.add, op.sub, op.mul, op.truediv, op.floordiv, op.mod)
        return self.pick(
            lambda: arithmetic(a, self.number(below)),
            lambda: arithmetic(a, self.number(below)),
            lambda: arithmetic(a, self.pick(0, 1, 3, 1000, 0.1)),
            lambda: a.cast(self.pick(*NUMBERS), strict=False),
            lambda: a.cast(self.pick(*NUMBERS), wrap_numerical=True),
            lambda: a.abs().round(1),
            lambda: a.fill_null(self.number(below)),
            lambda: pl.when(self.truth(below)).then(a).otherwise(self.number(below)),
            lambda: self.text(below).str.len_chars(),
            lambda: self.money(below).cast(self.pick(*NUMBERS), strict=False),
            lambda: a.cast(pl.Int16, strict=False).cast(pl.Date).dt.week(),
        )()

    def money(self, depth):
        if depth == 0:
            return pl.col(self.pick("cents", "mills"))
        other = self.pick(self.money(0), 7, Decimal("0.125"))
        return self.pick(op.add, op.sub, op.mul)(self.money(depth - 1), other)

    def text(self, depth):
        if depth == 0:
            return pl.col("String")
        a = self.text(depth - 1)
        return self.pick(
            lambda: a.str.slice(self.rng.randint(-15, 3), self.pick(None, 2, 13)),
            lambda: a.fill_null("a literal of some length"),
            lambda: pl.when(self.truth(depth - 1)).then(a).otherwise(self.text(0).str.tail(3)),
        )()

    def truth(self, depth):
        if depth == 0:
            return pl.col("Boolean")
        operand = self.pick(self.number, self.money, self.text)
        return self.pick(
            lambda: self.pick(*COMPARISONS)(operand(depth - 1), operand(0)),
            lambda: self.pick(op.and_, op.or_, op.xor)(
                self.truth(depth - 1), ~self.truth(depth - 1)
            ),
            lambda: operand(depth - 1).is_null(),
            lambda: self.number(depth - 1).is_between(1, 100),
            lambda: self.text(depth - 1).str.contains("ab"),
        )()


@pytest.mark.parametrize("seed", range(40 if FULL else 3))
def test_random_expressions(seed):
    stored = [0, 5, -15, 125, 99_999, -31_415, None]
    frame = frame_of([*NUMBERS, pl.Boolean(), pl.String()], 400, seed).with_columns(
        cents=draw(series(stored, pl.Decimal(15, 2)), 400, 100),
        mills=draw(series(stored, pl.Decimal(20, 3)), 400, 101),
    )
    make = Generator(seed)
    kinds = [make.number] * 3 + [make.truth, make.money, make.text]
    query = frame.lazy().filter(make.truth(2) | (pl.col("row") % 3 == 0))
    assert_matches(query.select(kind(4).alias(f"x{n}") for n, kind in enumerate(kinds * 5)))
