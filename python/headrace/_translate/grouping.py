"""Lays out what works on groups of rows: aggregates, counts of distinct values, and `unique`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from headrace._translate.dtypes import INT64, UINT64, engine_type, is_float
from headrace._translate.program import Program, failure_struct, program_operation
from headrace._translate.step import Refusal, Step, Struct
from headrace._translate.value import Level, Value, aggregate, column, literal, predicate


def add_groups(
    step: Step, keys: Sequence[Value], results: Sequence[Value], maintain_order: bool = False
) -> None:
    """Makes a row of the keys and `results` for each group of the step's rows so far."""
    if any(result.level == Level.ROW for result in results):
        raise Refusal("an expression does not reduce its group to one value")
    leaves = _outermost(results, lambda value: value.op == "aggregate")
    columns = _add_aggregates(step, keys, leaves, maintain_order)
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
    places = _add_aggregates(step, list(key_of), leaves, maintain_order and not sorts)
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


def _add_aggregates(
    step: Step, keys: Sequence[Value], leaves: Sequence[Value], maintain_order: bool = False
) -> dict[Value, int]:
    """Makes a row for each group that starts with the keys, and returns each aggregate's column.

    Each count of distinct values needs its own pass over the rows. The passes are joined by key.
    """
    source = step.last
    plain = [leaf for leaf in leaves if leaf.function != "n_unique"]
    columns: dict[Value, int] = {}
    width = 0
    if plain or not leaves:
        if not keys and not plain:
            plain = [aggregate("len", INT64)]  # Something must carry the one row.
        operation, columns = _aggregation(keys, plain, maintain_order)
        step.then(operation)
        width = len(keys) + len(operation["aggregation"]["aggregates"])

    equal_values = Program()
    counted: dict[tuple[int, ...], int] = {}
    for leaf in leaves:
        if leaf.function != "n_unique":
            continue
        identity = tuple(map(equal_values.position, leaf.arguments))
        if identity not in counted:
            earlier = step.last
            count = _add_distinct_count(step, source, keys, leaf, maintain_order and not width)
            if width:
                step.add(_beside(len(keys), width, maintain_order), earlier, count)
            counted[identity] = max(width, len(keys))
            width = counted[identity] + 1
        columns[leaf] = counted[identity]
    return columns


def _aggregation(
    keys: Sequence[Value], leaves: Sequence[Value], maintain_order: bool
) -> tuple[Struct, dict[Value, int]]:
    rows = Program()
    outputs = [rows.position(key) for key in keys]
    output_of_position: dict[int, int] = {}
    aggregates: list[Struct] = []
    distinct: dict[tuple[object, ...], int] = {}
    columns = {}
    for leaf in leaves:
        argument = 0
        if leaf.arguments:
            position = rows.position(leaf.arguments[0])
            argument = output_of_position.setdefault(position, len(outputs))
            if argument == len(outputs):
                outputs.append(position)
        identity = (leaf.function, argument, str(leaf.dtype), leaf.failure)
        if identity not in distinct:
            distinct[identity] = len(keys) + len(aggregates)
            aggregates.append(
                {
                    "function": leaf.function,
                    "argument": argument,
                    "type": engine_type(leaf.dtype),
                    "failure": failure_struct(leaf.failure),
                }
            )
        columns[leaf] = distinct[identity]
    aggregation = {
        "program": rows.finish(outputs),
        "key_count": len(keys),
        "aggregates": aggregates,
        "maintain_order": maintain_order,
    }
    return {"aggregation": aggregation}, columns


def _add_distinct_count(
    step: Step, source: int, keys: Sequence[Value], leaf: Value, maintain_order: bool
) -> int:
    """A second argument is null in the rows that do not count."""
    maintain_order = maintain_order and bool(keys)
    step.add(_aggregation([*keys, *leaf.arguments], [], maintain_order)[0], source)
    count = aggregate("len", leaf.dtype)
    if len(leaf.arguments) == 2:
        count = aggregate("count", leaf.dtype, column(len(keys) + 1, leaf.arguments[1].dtype))
    key_columns = [column(index, key.dtype) for index, key in enumerate(keys)]
    return step.then(_aggregation(key_columns, [count], maintain_order)[0])


def _beside(key_count: int, width: int, maintain_order: bool) -> Struct:
    """Appends the right input's one aggregate to the left input's `width` columns."""
    if not key_count:
        return {"horizontal_concat": {}}
    keys = list(range(key_count))
    join = {
        "kind": "inner",
        "left": {"keys": keys, "outputs": list(range(width))},
        "right": {"keys": keys, "outputs": [key_count]},
        "nulls_equal": True,
        "order": "left" if maintain_order else "none",
    }
    return {"join": join}
