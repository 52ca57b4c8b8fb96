"""Expressions as an immutable graph of row functions, with aggregates among its leaves."""

from __future__ import annotations

import enum
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from headrace._translate.dtypes import BOOLEAN
from headrace._translate.step import Refusal


class Level(enum.IntEnum):
    """What there is one value for."""

    SCALAR = 0
    ROW = 1
    GROUP = 2


class Rounding(enum.IntEnum):
    """Mirrors `row::Rounding`."""

    HALF_TO_EVEN = 0
    HALF_AWAY_FROM_ZERO = 1
    TOWARD_ZERO = 2
    DOWNWARD = 3
    UPWARD = 4


@dataclass(frozen=True)
class Failure:
    kind: str
    message: str


# Never changed once made, though not `frozen`, which would make each several times as slow to make.
@dataclass(slots=True, eq=False, repr=False)
class Value:
    op: str  # An instruction's op, "aggregate" or "unique".
    dtype: pl.DataType  # Of the elements, for a list.
    level: Level
    column: int = 0
    origin: str | None = None  # The name of the first column that it depends on, for messages.
    stored: tuple[Any, ...] = ()  # A literal's or a list's values, without nulls.
    has_null: bool = False  # Whether a list had one.
    function: str = ""
    parameters: tuple[int, ...] = ()
    arguments: tuple[Value, ...] = ()
    failure: Failure | None = None  # A call cannot raise it while its first argument is null.
    fallible: bool = False  # Whether this call or one below it has a failure.
    exists: Value | None = None  # Unless this is true for a row, `filter` has left the row out.
    bound: int | None = None  # On a Decimal's stored magnitude, if tighter than its type's.


def column(index: int, dtype: pl.DataType, name: str | None = None) -> Value:
    return Value("column", dtype, Level.ROW, index, name)


def literal(stored: Any, dtype: pl.DataType) -> Value:
    return Value("literal", dtype, Level.SCALAR, stored=() if stored is None else (stored,))


def at_level(value: Value, level: Level) -> Value:
    """Repeats a scalar for each row or group."""
    assert value.level in (Level.SCALAR, level)
    return replace(value, level=level)


def call(
    function: str,
    dtype: pl.DataType,
    *arguments: Value,
    parameters: tuple[int, ...] = (),
    failure: Failure | None = None,
) -> Value:
    rows = [argument for argument in arguments if argument.level == Level.ROW]
    exists = rows[0].exists if rows else None
    if any(argument.exists is not exists for argument in rows):
        raise Refusal("columns that are filtered differently are combined")
    if failure is not None and exists is not None:
        arguments = (where_exists(replace(arguments[0], exists=exists)), *arguments[1:])
    return Value(
        "call",
        dtype,
        Level.ROW if rows else max(argument.level for argument in arguments),
        origin=next((a.origin for a in arguments if a.origin is not None), None),
        function=function,
        parameters=tuple(map(int, parameters)),
        arguments=arguments,
        failure=failure,
        fallible=failure is not None or any(argument.fallible for argument in arguments),
        exists=exists,
    )


def predicate(function: str, *arguments: Value) -> Value:
    return call(function, BOOLEAN, *arguments)


def aggregate(
    function: str, dtype: pl.DataType, *arguments: Value, failure: Failure | None = None
) -> Value:
    return Value(
        "aggregate", dtype, Level.GROUP, function=function, arguments=arguments, failure=failure
    )


def retype(value: Value, dtype: pl.DataType) -> Value:
    return value if value.dtype == dtype else call("retype", dtype, value)


def only_if(value: Value, condition: Value) -> Value:
    return call("only_if", value.dtype, value, condition)


def where_exists(value: Value) -> Value:
    """A whole column, with nulls for the rows that `filter` has left out."""
    return value if value.exists is None else only_if(replace(value, exists=None), value.exists)


def choose(condition: Value, then: Value, otherwise: Value) -> Value:
    return call("choose", then.dtype, condition, then, otherwise)


def fill_null(value: Value, fill: Value) -> Value:
    return call("fill_null", value.dtype, value, fill)


def require(source: Value, result: Value, kind: str, message: str) -> Value:
    """`result`, but the query fails where that is null and `source` is not."""
    if source.origin is not None:
        message += f" (in an expression on the column {source.origin!r})"
    return call("require", result.dtype, source, result, failure=Failure(kind, message))
