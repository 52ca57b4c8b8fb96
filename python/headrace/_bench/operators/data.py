"""Seeded frames of a key and a value, and the queries over them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

USUAL_CASES = ("few-groups", "many-groups", "join", "sort")
CASES = (*USUAL_CASES, "partial-join")
USUAL_KEYS = ("uniform", "skewed", "string")
KEYS = (*USUAL_KEYS, "long-string")

FEW_GROUPS = 100
ROWS_PER_KEY = 10

# A prime, so multiplying by it shuffles the numbers below any smaller count.
_SHUFFLE = 2_654_435_761


@dataclass(frozen=True)
class Work:
    case: str
    inputs: tuple[pl.DataFrame, ...]

    def query(self) -> pl.LazyFrame:
        rows = self.inputs[0].lazy()
        if self.case.endswith("join"):
            return rows.join(self.inputs[1].lazy(), on="key")
        if self.case == "sort":
            return rows.sort("key")
        return rows.group_by("key").agg(pl.sum("value"), pl.len())


def make_work(rows: int, keys: str, cases: Sequence[str]) -> list[Work]:
    """Each column is one chunk, which suits Polars best."""
    many = max(1, rows // ROWS_PER_KEY)
    counts = {case: FEW_GROUPS if case == "few-groups" else many for case in cases}
    columns = {str(count): _key(_draw(keys, count), keys) for count in counts.values()}
    table = _generate(rows, value=_value(), **columns)
    work = []
    for case, count in counts.items():
        inputs = [pl.DataFrame({"key": table[str(count)], "value": table["value"]})]
        if case.endswith("join"):
            number = pl.col("row") * _SHUFFLE % count
            if case == "partial-join":
                number = pl.when(number % 10 == 9).then(number + count).otherwise(number)
            key = _key(number, keys)
            inputs.append(_generate(count, key=key, weight=_value()))
        work.append(Work(case, tuple(inputs)))
    return work


def _generate(rows: int, **columns: pl.Expr) -> pl.DataFrame:
    numbers = pl.LazyFrame().select(row=pl.int_range(rows, dtype=pl.UInt64))
    return numbers.select(**columns).collect(engine="streaming").rechunk()


def _random(seed: int) -> pl.Expr:
    # One round of Polars' hash leaves consecutive numbers evenly spaced.
    return pl.col("row").hash(seed).hash(seed)


def _value() -> pl.Expr:
    return (_random(1) // 2**24).cast(pl.Int64) // 2**8


def _draw(keys: str, count: int) -> pl.Expr:
    """A number below `count` for each row. Every tenth row takes the next, so that all occur."""
    drawn = _random(2) % count
    if keys == "skewed":  # Zipf's law: the nth number is drawn in proportion to 1/n.
        power = (count + 1.0) ** (_random(2).cast(pl.Float64) / 2.0**64)
        drawn = (power.cast(pl.UInt64) - 1) % count
    turn = pl.col("row") // ROWS_PER_KEY * _SHUFFLE % count
    return pl.when(pl.col("row") % ROWS_PER_KEY == 0).then(turn).otherwise(drawn)


def _key(number: pl.Expr, keys: str) -> pl.Expr:
    """Integers are spread over all 64 bits, so that no engine can use them as positions."""
    if keys in ("uniform", "skewed"):
        return number.hash(3).reinterpret(signed=True)
    prefix = "id" if keys == "string" else "customer number "
    return prefix + number.cast(pl.String).str.zfill(10)
