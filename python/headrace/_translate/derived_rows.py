"""Lays out each kind of `Rows` as a table with a stream of its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from headrace._translate.dtypes import engine_type
from headrace._translate.program import program_operation
from headrace._translate.step import slice_operation
from headrace._translate.stream import SortKey, Stream, reversed_order
from headrace._translate.table import Table, side_by_side
from headrace._translate.value import Rows, Value

if TYPE_CHECKING:
    from headrace._translate.layout import Groups


def derived_table(groups: Groups, rows: Rows, leaves: Sequence[Value]) -> Table:
    """`leaves` are either carried from the parent, or all the one column that the rows make."""
    if rows.kind in ("filtered", "sliced", "sorted", "reversed"):
        return _rearranged(groups, rows, leaves)
    if rows.kind == "zipped":
        return _zipped(groups, rows)
    if rows.kind == "ungrouped":
        return _ungrouped(groups, rows, leaves)
    stream = _MAKERS.get(rows.kind, _expanded)(groups, rows)
    table = Table(stream, list(range(len(groups.root.keys))))
    table.note(leaves, [len(table.keys)] * len(leaves))
    return table


def _rearranged(groups: Groups, rows: Rows, leaves: Sequence[Value]) -> Table:
    """Sorting and reversing only state an order, which rows get when something needs it."""
    is_range = rows.kind == "sliced" and not groups.root.keys
    arguments = () if is_range else rows.arguments
    sources = [each.arguments[0] for each in leaves]
    parent, columns = groups.columns(rows.parents[0], [*sources, *arguments])
    table, deciding = parent.fork(), columns[len(leaves) :]
    table.note(leaves, columns[: len(leaves)])
    stream = table.stream
    if is_range:
        offset, length = rows.options
        stream.gather_groups([], table.order, offset + length if offset >= 0 else None)
        stream.append(slice_operation(offset, length), [])
    elif rows.kind == "sorted":
        keys = [SortKey(place, *each) for place, each in zip(deciding, rows.options, strict=True)]
        table.order = (*keys, *table.order)
    elif rows.kind == "reversed":
        table.order = reversed_order(table.order)
    else:
        stream.append(program_operation(stream.columns(), stream.column(deciding[0])), [])
    return table


def _zipped(groups: Groups, rows: Rows) -> Table:
    """As many rows as the parents have, of which those with one row repeat it."""
    if groups.root.keys:
        return groups.columns(rows.parents[0], [])[0].fork()
    parts = [groups.columns(parent, [])[0].picked([]) for parent in rows.parents]
    step = parts[0].step
    return Table(Stream(step, step.add(side_by_side(True), *(p.last for p in parts)), []), [])


def _ungrouped(groups: Groups, rows: Rows, leaves: Sequence[Value]) -> Table:
    """The partitions come in the order of their first rows."""
    partitions, first_position = rows.arguments
    assert partitions.over is not None
    body = partitions.over.body
    finer = groups.finer_groups(groups.columns(None, partitions.arguments)[0], partitions)
    inner, (values, firsts) = finer.columns(body.rows, [body, first_position])
    keys = inner.keys[: len(groups.root.keys)]
    table = Table(inner.stream.fork(), keys, (SortKey(firsts), *inner.order))
    table.note(leaves, [values] * len(leaves))
    return table


def _series(groups: Groups, rows: Rows) -> Stream:
    assert rows.series is not None
    step, dtype = groups.root.stream.step, rows.series.dtype
    last = step.add_frame(rows.series.to_frame(), [engine_type(dtype)])
    series = Stream(step, last, [dtype])
    if not groups.root.keys:
        return series
    stream = groups.reduced([])
    stream.join([], series)
    return stream


def _appended(groups: Groups, rows: Rows) -> Stream:
    parts = [_in_order(groups, value.rows, [value]) for value in rows.arguments]
    step = parts[0].step
    return Stream(step, step.add({"concat": {}}, *(part.last for part in parts)), parts[0].dtypes)


def _expanded(groups: Groups, rows: Rows) -> Stream:
    assert rows.lay_out is not None
    stream = _in_order(groups, rows.parents[0], rows.arguments)
    rows.lay_out(stream.step, stream.dtypes)
    dtypes = [*stream.dtypes[: len(groups.root.keys)], rows.options[0]]
    return Stream(stream.step, stream.step.last, dtypes)


def _in_order(groups: Groups, rows: Rows | None, values: Sequence[Value]) -> Stream:
    table, columns = groups.columns(rows, values)
    return table.extract(columns)


_MAKERS: dict[str, Callable[[Groups, Rows], Stream]] = {
    "groups": lambda groups, _: groups.reduced([]),
    "series": _series,
    "appended": _appended,
}
