"""Derives from a scan's predicate a condition that statistics can test.

The condition may let more rows through than the predicate, never fewer.
"""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import polars as pl

from headrace._translate.dtypes import BOOLEAN, encode, integer_range
from headrace._translate.step import Struct
from headrace._translate.value import Value

MAX_CONDITION_DEPTH = 16
MAX_LISTED_VALUES = 64

_MIRRORED = {
    "equal": "equal",
    "not_equal": "not_equal",
    "less": "greater",
    "less_equal": "greater_equal",
}


def pruning_condition(predicate: Value, columns: Container[int]) -> Struct:
    """It tests only these columns."""
    return _restricted(_condition(predicate), columns)


def _restricted(condition: Struct, columns: Container[int]) -> Struct:
    if "children" not in condition:
        return condition if condition["column"] in columns else _all_of([])
    children = [_restricted(child, columns) for child in condition["children"]]
    return _all_of(children) if condition["test"] == "all_of" else _any_of(children)


def _condition(predicate: Value, depth: int = 0) -> Struct:
    function, arguments = predicate.function, predicate.arguments
    if predicate.op == "column" and predicate.dtype == BOOLEAN:
        return _comparison("equal", predicate, 1)
    if function in ("both", "either") and depth < MAX_CONDITION_DEPTH:
        children = [_condition(term, depth + 1) for term in _terms(predicate)]
        return _all_of(children) if function == "both" else _any_of(children)
    if function in ("is_null", "is_not_null") and arguments[0].op == "column":
        return {"test": function, "column": arguments[0].column}
    if function in _MIRRORED:
        if (bound := _constant(arguments[1])) is not None:
            return _comparison(function, arguments[0], bound)
        if (bound := _constant(arguments[0])) is not None:
            return _comparison(_MIRRORED[function], arguments[1], bound)
    if function == "is_in" and arguments[1].stored:
        value, items = arguments[0], arguments[1].stored
        if len(items) <= MAX_LISTED_VALUES:
            return _any_of([_comparison("equal", value, item) for item in items])
        low = _comparison("greater_equal", value, items[0])
        return _all_of([low, _comparison("less_equal", value, items[-1])])
    return _all_of([])


def _terms(chain: Value) -> list[Value]:
    """The distinct operands of a chain of one connective."""
    terms, seen, pending = [], set(), [chain]
    while pending:
        value = pending.pop()
        if value not in seen:
            seen.add(value)
            if value.function == chain.function:
                pending.extend(reversed(value.arguments))
            else:
                terms.append(value)
    return terms


def _all_of(children: list[Struct]) -> Struct:
    return {"test": "all_of", "children": [child for child in children if not _is_true(child)]}


def _any_of(children: list[Struct]) -> Struct:
    return _all_of([]) if any(map(_is_true, children)) else {"test": "any_of", "children": children}


def _is_true(condition: Struct) -> bool:
    return condition["test"] == "all_of" and not condition["children"]


def _unscaled(value: Value) -> tuple[Value, int]:
    """Looks through casts: where `value` is not null, it is the result times the factor."""
    factor = 1
    while True:
        if value.function in ("decimal_scale_up", "decimal_align"):
            factor *= 10 ** value.parameters[0]
        elif value.function == "to_finer_unit":
            factor *= value.parameters[0] * 10 ** value.parameters[1]
        elif value.function not in ("retype", "cast_integer"):
            return value, factor
        value = value.arguments[0]


def _constant(value: Value) -> Any:
    source, factor = _unscaled(value)
    if source.op != "literal" or not source.stored:
        return None
    return source.stored[0] if factor == 1 else source.stored[0] * factor


def _comparison(test: str, value: Value, bound: Any) -> Struct:
    source, factor = _unscaled(value)
    if source.op != "column" or isinstance(source.dtype, pl.Null | pl.Categorical):
        return _all_of([])
    if isinstance(bound, int):
        bound, remainder = divmod(bound, factor)
        if remainder and test in ("less", "greater_equal"):
            bound += 1
        if (remainder and test == "not_equal") or bound not in integer_range(source.dtype):
            return _all_of([])
    return {"test": test, "column": source.column, "value": encode(bound, source.dtype)}
