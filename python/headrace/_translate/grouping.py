"""Lays out what works on groups of rows: aggregates, counts of distinct values, and `unique`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from headrace._translate.aggregation import add_aggregates
from headrace._translate.dtypes import INT64, UINT64, is_float
from headrace._translate.program import program_operation
from headrace._translate.step import Refusal, Step
from headrace._translate.value import Level, Value, aggregate, column, literal, predicate


def add_groups(
    step: Step, keys: Sequence[Value], results: Sequence[Value], maintain_order: bool = False
) -> None:
    """Makes a row of the keys and `results` for each group of the step's rows so far."""
    if any(result.level == Level.ROW for result in results):
        raise Refusal("an expression does not reduce its group to one value")
    leaves = _outermost(results, lambda value: value.op == "aggregate")
    columns = add_aggregates(step, keys, leaves, maintain_order)
    key_columns = [column(index, key.dtype) for index, key in enumerate(keys)]
    step.then(program_operation([*key_columns, *results], aggregates=columns))


def add_rows(step: Step, width: int, outputs: Sequence[Value], condition: Value | None) -> None:
    """Computes `outputs` for rows of `width` columns. Their aggregates are joined on first."""
    values = [*outputs, *([condition] if condition else [])]
    totals = _outermost(values, lambda value: value.level == Level.GROUP)
    if totals:
        rows = step.last
        add_groups(step, [], totals)
        left = {"keys": [], "outputs": list(range(width))}
        right = {"keys": [], "outputs": list(range(len(totals)))}
        step.add({"join": {"left": left, "right": right, "order": "left"}}, rows, step.last)
        step.computes = True
    columns = {total: index for index, total in enumerate(totals, width)}
    step.then(program_operation(outputs, condition, columns))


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


def _outermost(values: Sequence[Value], wanted: Callable[[Value], bool]) -> list[Value]:
    found = []
    seen: set[Value] = set()
    pending = list(reversed(values))
    while pending:
        value = pending.pop()
        if value not in seen:
            seen.add(value)
            if wanted(value):
                found.append(value)
            else:
                pending += reversed(value.arguments)
    return found
