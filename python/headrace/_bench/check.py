"""Compares a result with Polars' answer."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from headrace._bench.database import Database
from headrace._bench.queries import Query


@dataclass(frozen=True)
class Tolerance:
    """How far floats may differ, and Decimals if `decimal_slack` is set. The rest is exact."""

    relative: float
    decimal_slack: float | None = None


# Sums of floats depend on the order of their terms.
FLOAT_SUMS = Tolerance(1e-9)
# Polars rounds each product of Decimals to cents, and SQL keeps every digit.
ROUNDED_PRODUCTS = Tolerance(1e-6, decimal_slack=0.02)


def find_difference(
    result: pl.DataFrame, answer: pl.DataFrame, tolerance: Tolerance = FLOAT_SUMS
) -> str | None:
    """Compares row by row."""
    if result.schema != answer.schema:
        return f"the schema is {result.schema}, not {answer.schema}"
    if result.height != answer.height:
        return f"there are {result.height} rows, not {answer.height}"
    for ours, theirs in zip(result, answer, strict=True):
        same = ours.eq_missing(theirs)
        slack = tolerance.decimal_slack if ours.dtype.is_decimal() else None
        if ours.dtype.is_float() or slack is not None:
            a, b = ours.cast(pl.Float64), theirs.cast(pl.Float64)
            is_near = (a - b).abs() <= b.abs() * tolerance.relative + (slack or 0.0)
            same |= (is_near & b.is_finite()).fill_null(False)
        if not same.all():
            row = (~same).arg_true()[0]
            return f"{ours.name} is {ours[row]!r} in row {row}, not {theirs[row]!r}"
    return None


def find_fault(
    query: Query,
    db: Database,
    result: pl.DataFrame,
    answer: pl.DataFrame,
    tolerance: Tolerance = FLOAT_SUMS,
) -> str | None:
    """Allows tied rows in any order, and any choice among those that tie at the query's limit."""
    if not query.keys or result.schema != answer.schema or result.height != answer.height:
        return find_difference(result, answer, tolerance)
    if query.order:
        names = [name.removeprefix("-") for name in query.order]
        ranks = result.select(names)
        if difference := find_difference(ranks, answer.select(names), tolerance):
            return difference
        if not ranks.equals(ranks.sort(names, descending=[x[0] == "-" for x in query.order])):
            return "the rows are out of order"
    if result.height == query.limit and result.join(answer, on=query.keys, how="anti").height:
        # The rows rank as the answer's do, so they are right if they are real. This is rare.
        chosen = result.lazy().select(query.keys)
        real = query.all_rows(db).join(chosen, on=query.keys, how="semi")
        answer = real.collect(engine="streaming")
    return find_difference(result.sort(query.keys), answer.sort(query.keys), tolerance)


def with_polars_types(result: pl.DataFrame, answer: pl.DataFrame) -> pl.DataFrame:
    """Gives SQL's numbers Polars' types. A sum of no rows is null in SQL, and zero in Polars."""
    return result.with_columns(
        pl.col(name).fill_null(0).cast(dtype, strict=False)
        for name, dtype in answer.schema.items()
        if dtype.is_numeric() and name in result.columns
    )
