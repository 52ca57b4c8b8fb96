"""Quantiles and ranks in a range of rows, from an index of its span (row/row_ranges.hpp).

A span's values and its windows each become lists in one row. That row is repeated for each window,
which copies nothing, and the window then takes a step for each bit of the span's length.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from headrace._translate.dtypes import BINARY, INT64
from headrace._translate.formulas import minus, present
from headrace._translate.items import item_at, item_count, no_item
from headrace._translate.reshaping import add_lists
from headrace._translate.stream import Stream
from headrace._translate.table import batches
from headrace._translate.value import Value, call, identity

if TYPE_CHECKING:
    from headrace._translate.row_ranges import Ranges


class Question(NamedTuple):
    value: Value
    argument: Value  # Of the window: a place among the sorted values, or a value to compare with.
    counts_equal: bool | None  # None asks for the value at that place.


def add_orders(ranges: Ranges, questions: Mapping[Value, Question]) -> None:
    for leaves in batches(questions, lambda leaf: identity(questions[leaf].value)).values():
        asked = [questions[leaf] for leaf in leaves]
        answers = _answers(_with_windows(ranges, asked), asked)
        columns = ranges.windows.stream.join([ranges.number.column], answers, "left")
        ranges.windows.note(leaves, columns)


def _with_windows(ranges: Ranges, questions: list[Question]) -> Stream:
    """For each span: pivot, start, sorted values, their rows, and lists of its windows' columns."""
    members = ranges.members([questions[0].value])
    pivot, position, start, value = members.columns()
    spans = _lists(members, [pivot, start], [value, minus(position, start)], ascend=True)

    table, arguments = ranges.windows, [each.argument for each in questions]
    table.store(arguments)
    columns = [ranges.pivot, ranges.number, ranges.begin, ranges.end]
    columns += [table.stream.column(table.place(each)) for each in arguments]
    windows = table.stream.select(columns, present(ranges.pivot))
    pivot, *others = windows.columns()
    spans.join([0], _lists(windows, [pivot], others))
    return spans


def _lists(rows: Stream, keys: list[Value], values: list[Value], ascend: bool = False) -> Stream:
    dtypes = [*(key.dtype for key in keys), *(pl.List(value.dtype) for value in values)]
    return Stream(rows.step, add_lists(rows.step, rows.last, keys, values, ascend), dtypes)


def _answers(spans: Stream, questions: list[Question]) -> Stream:
    """Each window's number, and then the answers."""
    _, start, values, rows, *lists = spans.columns()
    kept = [start, values, call("rank_items", BINARY, values, no_item(values), rows), *lists]
    windows = spans.repeated(kept, item_count(lists[0]), taken_apart=range(len(kept)))
    start, values, ranks, *lists, turn = windows.columns()
    number, begin, end, *arguments = (item_at(each, turn) for each in lists)
    within = (values, ranks, minus(begin, start), minus(end, start))
    answers = [
        call("nth_item_between", asked.value.dtype, *within, argument)
        if asked.counts_equal is None
        else call("items_below_between", INT64, *within, argument, parameters=(asked.counts_equal,))
        for asked, argument in zip(questions, arguments, strict=True)
    ]
    return windows.select([number, *answers])
