"""Applies a cast or an operator to the items of nested values."""

from __future__ import annotations

from collections.abc import Callable

import polars as pl

from headrace._translate.dtypes import INT64, fields_of, inner_of, is_list
from headrace._translate.items import (
    fields_in,
    item_at,
    item_count,
    map_items,
    struct_of,
    tabulate,
)
from headrace._translate.step import Refusal
from headrace._translate.value import Value, literal, only_if, predicate, require, retype


def cast_nested(
    value: Value, target: pl.DataType, cast: Callable[[Value, pl.DataType], Value], by_name: bool
) -> Value:
    """With `by_name`, a Struct can lose, gain and reorder fields."""
    source = value.dtype
    wanted = fields_of(target)
    given = fields_in(value)
    if wanted and given and (list(wanted) == list(given) or (by_name and wanted.keys() & given)):
        absent = literal(None, pl.Null())
        fields = {name: cast(given.get(name, absent), dtype) for name, dtype in wanted.items()}
        return struct_of(fields, unless_null=value)
    if not is_list(source) or not is_list(target):
        raise Refusal(f"a cast from {source} to {target} is not supported")
    if isinstance(target, pl.Array) and isinstance(source, pl.Array) and source.size != target.size:
        raise Refusal("a cast cannot change an Array's size")
    if isinstance(target, pl.Array) and isinstance(source, pl.List):
        fits = only_if(value, predicate("equal", item_count(value), literal(target.size, INT64)))
        message = f"not all elements have the specified width {target.size}"
        value = require(value, fits, "compute", message)
    if inner_of(source) != inner_of(target):
        value = map_items(value, lambda item: cast(item, inner_of(target)))
    return retype(value, target)


def on_elements(
    a: Value,
    b: Value,
    result: pl.DataType,
    operator: Callable[[Value, Value, pl.DataType], Value],
) -> Value:
    """Of two lists element by element, or of each element and the row's number."""
    lists = [value for value in (a, b) if is_list(value.dtype)]
    if not lists:
        return operator(a, b, result)
    if any(type(value.dtype) is not type(result) for value in lists):
        raise Refusal(f"arithmetic on {a.dtype} and {b.dtype} is not supported")
    if len({type(size) for size in _sizes(result)}) > 1:
        raise Refusal("arithmetic does not mix Lists and Arrays")
    count = item_count(lists[0])
    if len(lists) == 2:
        if _sizes(a.dtype) != _sizes(b.dtype):
            raise Refusal("arithmetic needs lists that are nested alike")
        alike = predicate("equal", count, item_count(b))
        count = require(alike, only_if(count, alike), "unsupported", "lists differ in length")

    def element(i: Value, *operands: Value) -> Value:
        left, right = (item_at(each, i) if is_list(each.dtype) else each for each in operands)
        return on_elements(left, right, inner_of(result), operator)

    made = tabulate(element, count, a, b)
    return retype(made, result) if inner_of(made.dtype) == inner_of(result) else made


def _sizes(dtype: pl.DataType) -> list[int | None]:
    """At each depth. A List has none."""
    return [getattr(dtype, "size", None), *_sizes(inner_of(dtype))] if is_list(dtype) else []
