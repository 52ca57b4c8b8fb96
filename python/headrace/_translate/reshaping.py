"""Lays out what turns lists into rows, and rows into lists."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial, reduce

import polars as pl

from headrace._translate.dtypes import (
    BINARY,
    BOOLEAN,
    INT64,
    holds_bytes,
    is_list,
    is_nested,
    nests_floats,
)
from headrace._translate.items import item_at, item_count
from headrace._translate.program import program_operation
from headrace._translate.step import Refusal, Step
from headrace._translate.value import (
    Value,
    call,
    choose,
    column,
    fill_null,
    literal,
    only_if,
    predicate,
    require,
    retype,
    sort_key,
)


def add_repeats(
    step: Step, columns: Sequence[Value], count: Value, taken_apart: Collection[int] = ()
) -> list[Value]:
    """Repeats each row of `columns` an Int64 `count` of times, and returns the new columns.

    One more numbers each row's repeats from 0, as Int64. The columns that are `taken_apart` before
    anything holds them do not count towards a chunk's size.
    """
    sizes = [
        fill_null(call("length_in_bytes", INT64, retype(value, BINARY)), literal(0, INT64))
        for index, value in enumerate(columns)
        if index not in taken_apart and holds_bytes(value.dtype)
    ]
    text_bytes = reduce(partial(call, "add", INT64), sizes, literal(0, INT64))
    step.then(program_operation([*columns, count, text_bytes]))
    step.then({"repeat": {}})
    step.single_row = False
    repeated = [column(index, value.dtype, value.origin) for index, value in enumerate(columns)]
    return [*repeated, column(len(columns), INT64)]


def add_explode(
    step: Step,
    columns: Sequence[Value],
    exploded: Sequence[int],
    empty_as_null: bool,
    keep_nulls: bool,
) -> list[pl.DataType]:
    """Makes a row for each element of the `exploded` columns, and returns the new types."""
    if not exploded or not all(is_list(columns[index].dtype) for index in exploded):
        raise Refusal("only List and Array columns can be exploded")
    first, *others = [_rows_of(columns[index], empty_as_null, keep_nulls) for index in exploded]
    lengths = [fill_null(item_count(columns[index]), literal(0, INT64)) for index in exploded]
    for rows, length in zip(others, lengths[1:], strict=True):
        message = "exploded columns must have matching element counts"
        first = require(
            first, only_if(first, predicate("equal", lengths[0], length)), "shape", message
        )
        # Polars accepts some frames in which an empty list lies beside a null.
        alike = call("equal", BOOLEAN, first, rows)
        first = require(first, only_if(first, alike), "unsupported", message)
    *repeated, position = add_repeats(step, columns, first, exploded)
    outputs = [item_at(v, position) if i in exploded else v for i, v in enumerate(repeated)]
    step.then(program_operation(outputs))
    return [output.dtype for output in outputs]


def _rows_of(lists: Value, empty_as_null: bool, keep_nulls: bool) -> Value:
    count = item_count(lists)
    if empty_as_null:
        count = choose(predicate("equal", count, literal(0, INT64)), literal(1, INT64), count)
    return fill_null(count, literal(int(keep_nulls), INT64))


def add_lists(
    step: Step, source: int, keys: Sequence[Value], values: Sequence[Value], ascend: bool = False
) -> int:
    """Makes a row for each group of `source`: the keys, and a List of each value in row order.

    With `ascend`, the lists are in the order of the first value instead. No rows make no group.
    """
    # Only a sort by plain keys can leave each run on one rank. Equal floats can differ.
    hidden = [key for key in keys if nests_floats(key.dtype)]
    nested = [key for key in keys if is_nested(key.dtype) and key not in hidden]
    step.add(program_operation([*map(sort_key, keys), *nested, *values, *hidden]), source)
    key_count = len(keys) + len(nested)
    if sorted_columns := [*range(len(keys)), *[key_count] * ascend]:
        step.then({"sort": {"keys": [{"column": index} for index in sorted_columns]}})
    step.then({"collapse": {"key_count": key_count}})
    if hidden or nested:
        shown = {key: column(i, key.dtype) for i, key in enumerate([*keys, *nested])}
        lists = [column(i, pl.List(v.dtype)) for i, v in enumerate([*values, *hidden], key_count)]
        firsts = (item_at(each, literal(0, INT64)) for each in lists[len(values) :])
        shown.update(zip(hidden, firsts, strict=True))
        step.then(program_operation([*(shown[key] for key in keys), *lists[: len(values)]]))
    return step.last
