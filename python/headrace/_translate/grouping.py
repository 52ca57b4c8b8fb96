"""Lays out what works on groups of rows: aggregates, windows and `unique`."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from headrace._translate.aggregation import add_aggregates
from headrace._translate.dtypes import INT64, UINT64, is_float
from headrace._translate.layout import Groups, is_element_wise
from headrace._translate.program import program_operation
from headrace._translate.step import Refusal, Step
from headrace._translate.stream import Stream
from headrace._translate.table import Table
from headrace._translate.value import (
    Level,
    Rows,
    Value,
    aggregate,
    aligned,
    column,
    literal,
    on_rows,
    outermost,
    predicate,
    settled,
)


def add_groups(
    step: Step,
    keys: Sequence[Value],
    results: Sequence[Value],
    maintain_order: bool = False,
    dtypes: Sequence[pl.DataType] | None = None,
) -> None:
    """Makes a row of the keys and `results` for each group of the step's rows so far.

    `dtypes` are of those rows' columns. Only windows and nested aggregates need them.
    """
    if any(result.level == Level.ROW for result in results):
        raise Refusal("an expression does not reduce its group to one value")
    leaves = outermost(results, lambda value: value.op == "aggregate")
    if not _is_one_pass(leaves) or not all(map(_is_plain, keys)):
        if dtypes is None:
            raise Refusal("windows and nested aggregates are not supported in these groups")
        table, places = _whole_frame(step, dtypes).columns(
            None, [on_rows(k, None, True) for k in keys]
        )
        if maintain_order:
            table.stream.order_groups([], table.order)
        Groups(Table(table.stream, places)).reduced(results, maintain_order)
        return
    columns = add_aggregates(step, keys, leaves, maintain_order)
    key_columns = [column(index, key.dtype) for index, key in enumerate(keys)]
    step.then(program_operation([*key_columns, *results], aggregates=columns))


def add_rows(
    step: Step, dtypes: Sequence[pl.DataType], outputs: Sequence[Value], condition: Value | None
) -> None:
    """Computes `outputs` beside the step's rows so far, whose columns have these types."""
    if all(map(_is_plain, [*outputs, *([condition] if condition else [])])):
        step.then(program_operation(outputs, condition))
        return
    outputs = [on_rows(each, None) if each.level == Level.ROW else each for each in outputs]
    if condition is not None and condition.level == Level.ROW:
        condition = on_rows(condition, None, broadcasts=True)
    _add_columns(step, dtypes, None, outputs, condition)


def add_selection(step: Step, dtypes: Sequence[pl.DataType], outputs: Sequence[Value]) -> None:
    """Like `add_rows`, but the outputs' own rows are the result's. One of them must be a column."""
    if all(
        each.exists is None and each.rows is None for each in outputs if each.level == Level.ROW
    ):
        add_rows(step, dtypes, outputs, None)
        return
    outputs = list(map(settled, aligned(*outputs, broadcasts=False)))
    rows = next(each.rows for each in outputs if each.level == Level.ROW)
    _add_columns(step, dtypes, rows, outputs, None)
    step.single_row = False


def _add_columns(
    step: Step,
    dtypes: Sequence[pl.DataType],
    rows: Rows | None,
    outputs: Sequence[Value],
    condition: Value | None,
) -> None:
    table = _whole_frame(step, dtypes).prepared(
        rows, [*outputs, *([condition] if condition else [])]
    )
    stream = table.stream
    if condition is not None and stream.order != table.order:  # Fewer rows are sorted back.
        stream.append(table.program(stream.columns(), condition), [])
        condition = None
    stream.order_groups([], table.order)
    step.add(table.program(outputs, condition), stream.last)
    step.computes = True


def _whole_frame(step: Step, dtypes: Sequence[pl.DataType]) -> Groups:
    return Groups(Table(Stream(step, step.last, list(dtypes)), []))


def _is_plain(value: Value) -> bool:
    return value.exists is None and (
        value.op == "column" or (value.level != Level.GROUP and is_element_wise(value))
    )


def _is_one_pass(leaves: Sequence[Value]) -> bool:
    arguments = [argument for each in leaves for argument in each.arguments]
    return all(each.rows is None for each in leaves) and is_element_wise(*arguments)


def add_unique(
    step: Step, columns: Sequence[Value], subset: Sequence[Value], keep: str, maintain_order: bool
) -> None:
    """`columns` are all the columns of the step's rows so far, and `subset` is among them."""
    if keep not in ("any", "first", "last", "none"):
        raise Refusal(f"keep={keep!r} is not supported")
    key_of = {key: index for index, key in enumerate(dict.fromkeys(subset))}
    pick = "last" if keep == "last" else "first"
    # Equal floats can differ, as 0.0 and -0.0 do.
    picked = {
        value: aggregate(pick, value.dtype, value)
        for value in columns
        if value not in key_of or (is_float(value.dtype) and keep != "none")
    }
    size = aggregate("len", INT64)
    last_row = aggregate("max", UINT64, column(len(columns), UINT64))
    sorts = keep == "last" and maintain_order  # Groups keep the order of their first rows.
    if sorts:
        step.then({"row_index": {}})
    leaves = [*picked.values(), *[size] * (keep == "none"), *[last_row] * sorts]
    places = add_aggregates(step, list(key_of), leaves, maintain_order and not sorts)
    if sorts:
        key = {"column": places[last_row], "descending": False, "nulls_last": False}
        step.then({"sort": {"keys": [key]}})
    outputs = [picked.get(value) or column(key_of[value], value.dtype) for value in columns]
    condition = predicate("equal", size, literal(1, INT64)) if keep == "none" else None
    step.then(program_operation(outputs, condition, places))
