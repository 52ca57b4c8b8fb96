"""Translates `LazyFrame.gather` as a join of the indexes with the rows' numbers."""

from __future__ import annotations

from headrace._translate.dtypes import INT64, UINT64, is_integer
from headrace._translate.functions.casts import WRAPPING, cast
from headrace._translate.functions.orders import checked_index
from headrace._translate.grouping import add_groups
from headrace._translate.node import Node
from headrace._translate.program import program_operation
from headrace._translate.step import Refusal, Step
from headrace._translate.stream import Stream
from headrace._translate.value import aggregate, require


def gather(node: Node) -> Step:
    index_types = [value.dtype for value in node.scope_at(node.view.idxs).columns.values()]
    if len(index_types) != 1 or not is_integer(index_types[0]):
        raise Refusal("the indexes are not one column of integers")
    columns = node.checked(list(node.scope_at(node.view.input).columns.values()))
    step = Step(input_count=2)

    rows = Stream(step, 0, [value.dtype for value in columns])
    (number,) = rows.append({"row_index": {}}, [UINT64])
    numbered = [cast(rows.column(number), INT64, WRAPPING), *columns]
    source = Stream(step, step.then(program_operation(numbered)), [v.dtype for v in numbered])
    step.add(program_operation([]), 0)
    add_groups(step, [], [aggregate("len", INT64)])

    indexes = Stream(step, 1, index_types)
    (height,) = indexes.join([], Stream(step, step.last, [INT64]))
    place = checked_index(indexes.column(0), indexes.column(height))
    if not node.view.null_on_oob:
        place = require(
            indexes.column(0), place, "out_of_bounds", "gather indices are out of bounds"
        )
    indexes.branch(indexes.join(indexes.compute([place]), source, "left"))
    return step
